#!/bin/sh
# Builds @KERNEL@.xclbin, with Vitis and the card's development platform installed.
#   sh build.sh          for the card; it takes hours
#   sh build.sh hw_emu   for hardware emulation; then set XCL_EMULATION_MODE=hw_emu
# Use it from Quadir as the device fpga:@KERNEL@.xclbin.
set -eu
cd "$(dirname "$0")"
target=${1:-hw}
platform=@PLATFORM@

rm -f @KERNEL@.xo linked.xclbin linked.xclbin.info @KERNEL@.xclbin
vivado -mode batch -source package.tcl
v++ --link --target "$target" --platform "$platform" --config link.cfg \
    --kernel_frequency @CLOCK_MHZ@ --output linked.xclbin @KERNEL@.xo
v++ --package --target "$target" --platform "$platform" --output @KERNEL@.xclbin linked.xclbin
if [ "$target" = hw_emu ]; then
    emconfigutil --platform "$platform"
fi
