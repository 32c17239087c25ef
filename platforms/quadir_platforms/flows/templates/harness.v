// Gives every port of the kernel a flip-flop, so that three pins keep all of it in use and every
// path through it is timed.
module harness(input clk, input serial_in, output serial_out);
  reg [@BITS@ + 3:0] inputs;
  wire [@BITS@ + 2:0] outputs;
  reg [@BITS@ + 2:0] caught, folded;
  always @(posedge clk) begin
    inputs <= {inputs, serial_in};
    caught <= outputs;
    folded <= {folded, 1'b0} ^ caught;
  end
  assign serial_out = folded[@BITS@ + 2];

  (* keep_hierarchy *) @KERNEL@ kernel(
    .aclk(clk), .aresetn(inputs[0]),
    .s_axis_tvalid(inputs[1]), .s_axis_tlast(inputs[2]), .s_axis_tready(outputs[2]),
    .s_axis_tdata(inputs[@BITS@ + 3:4]),
    .m_axis_tvalid(outputs[0]), .m_axis_tlast(outputs[1]), .m_axis_tready(inputs[3]),
    .m_axis_tdata(outputs[@BITS@ + 2:3]));
endmodule
