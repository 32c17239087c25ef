// What the vendors' pin, clock and reset cells do, as far as Amaranth's top levels use them.
module IBUF(input I, output O); assign O = I; endmodule
module IBUFDS(input I, IB, output O); assign O = I & !IB; endmodule
module OBUFT(input I, T, output O); assign O = T ? 1'bz : I; endmodule
module STARTUPE2(output EOS); assign EOS = 1; endmodule
module BUFGCTRL #(parameter SIM_DEVICE = "") (
    input I0, I1, S0, S1, CE0, CE1, IGNORE0, IGNORE1, output O);
  assign O = S0 & CE0 ? I0 : I1;
endmodule
module FDPE #(parameter INIT = 1) (input C, CE, D, PRE, output reg Q = INIT);
  always @(posedge C or posedge PRE) if (PRE) Q <= 1; else if (CE) Q <= D;
endmodule

module altiobuf_in #(parameter enable_bus_hold = "", number_of_channels = 1,
    use_differential_mode = "") (input datain, output dataout);
  assign dataout = datain;
endmodule
module altiobuf_out #(parameter enable_bus_hold = "", number_of_channels = 1,
    use_differential_mode = "", use_oe = "") (input datain, oe, output dataout);
  assign dataout = oe ? datain : 1'bz;
endmodule
module altera_std_synchronizer #(parameter depth = 2) (input clk, din, reset_n, output dout);
  reg [depth - 1:0] stages = 0;
  always @(posedge clk or negedge reset_n) stages <= reset_n ? {stages, din} : 0;
  assign dout = stages[depth - 1];
endmodule

module IB(input I, output O); assign O = I; endmodule
module OBZ(input I, T, output O); assign O = T ? 1'bz : I; endmodule
module FD1S3AX #(parameter GSR = "") (input CK, D, output reg Q = 0);
  always @(posedge CK) Q <= D;
endmodule
module SGSR(input CLK, GSR); endmodule
