"""The SpMV unit in Amaranth. Past the sequencer, no stage ever stalls."""
