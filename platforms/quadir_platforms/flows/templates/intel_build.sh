#!/bin/sh
# Builds @KERNEL@.aocx, with the Intel FPGA SDK for OpenCL and the board's support package set up.
#   sh build.sh                   for the card; it takes hours
#   sh build.sh -march=emulator   with the loopback model in place of the gateware
# Use it from Quadir as the device fpga:@KERNEL@.aocx.
set -eu
cd "$(dirname "$0")"
board=@BOARD@

rm -rf @FUNCTION@.aoco @FUNCTION@.aoclib @KERNEL@.aocx @KERNEL@
@LIBRARY_STEPS@
aoc -v "-board=$board" -L . -l @FUNCTION@.aoclib "$@" @KERNEL@.cl -o @KERNEL@.aocx
