// Plays requests.hex into @TOP@ under random pauses, and compares its output with replies.hex.
// In this folder:  iverilog -o bench bench.v KERNEL.v && vvp bench [+pause=PERCENT] [+seed=N]
module @TOP@_bench;
  localparam PORT_BITS = @PORT_BITS@;
  localparam REQUEST_BEATS = @REQUEST_BEATS@;
  localparam REPLY_BEATS = @REPLY_BEATS@;
  localparam PATIENCE = @PATIENCE@;
  localparam QUIET_CLOCKS = 64;

  // Each word is {last, data}.
  reg [PORT_BITS:0] requests[0:REQUEST_BEATS-1];
  reg [PORT_BITS:0] replies[0:REPLY_BEATS-1];
  integer pause, seed, sent = 0, received = 0, idle = 0;

  reg aclk = 0, aresetn = 0, in_valid = 0, out_ready = 0;
  reg [PORT_BITS:0] in_beat = 0;
  wire in_ready, out_valid;
  wire [PORT_BITS:0] out_beat;

  @TOP@ kernel (
      .aclk(aclk),
      .aresetn(aresetn),
      .s_axis_tdata(in_beat[PORT_BITS-1:0]),
      .s_axis_tlast(in_beat[PORT_BITS]),
      .s_axis_tvalid(in_valid),
      .s_axis_tready(in_ready),
      .m_axis_tdata(out_beat[PORT_BITS-1:0]),
      .m_axis_tlast(out_beat[PORT_BITS]),
      .m_axis_tvalid(out_valid),
      .m_axis_tready(out_ready)
  );

  initial begin
    $readmemh("requests.hex", requests);
    $readmemh("replies.hex", replies);
    if (^{requests[REQUEST_BEATS-1], replies[REPLY_BEATS-1]} === 1'bx)
      $fatal(1, "FAIL: requests.hex or replies.hex is missing or short");
    if (!$value$plusargs("pause=%d", pause)) pause = 25;
    if (!$value$plusargs("seed=%d", seed)) seed = 1;
    forever #5 aclk = !aclk;
  end

  always @(posedge aclk) begin
    aresetn <= 1;
    if (aresetn) begin
      idle = idle + 1;
      if (in_valid && in_ready) begin
        sent = sent + 1;
        idle = 0;
      end
      if (!in_valid || in_ready) begin
        in_valid <= sent < REQUEST_BEATS && $unsigned($random(seed)) % 100 >= pause;
        if (sent < REQUEST_BEATS) in_beat <= requests[sent];
      end

      out_ready <= $unsigned($random(seed)) % 100 >= pause;
      if (out_valid !== 1'b0) begin
        if (received == REPLY_BEATS) $fatal(1, "FAIL: surplus output");
        if (out_beat !== replies[received])
          $fatal(1, "FAIL: beat %0d is %h, expected %h", received, out_beat, replies[received]);
        if (out_ready) begin
          received = received + 1;
          idle = 0;
        end
      end

      if (sent == REQUEST_BEATS && received == REPLY_BEATS && idle >= QUIET_CLOCKS) begin
        $display("PASS: %0d beats in, %0d beats out", sent, received);
        $finish;
      end
      if (idle > PATIENCE) $fatal(1, "FAIL: stuck after %0d beats in, %0d out", sent, received);
    end
  end
endmodule
