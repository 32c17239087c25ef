"""Names and offsets that the shell shares with its packaging. `card.ARGUMENTS` has the rest."""

from enum import IntEnum

CONTROL_BUS = "s_axi_control"
MEMORY_BUS = "m_axi_gmem"
FAULTS_OFFSET = 0x40


class Register(IntEnum):
    CTRL = 0x00
    GIER = 0x04
    IP_IER = 0x08
    IP_ISR = 0x0C
