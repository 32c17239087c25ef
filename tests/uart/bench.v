// Drives a design's serial pins for board.py. Each pair of bytes on standard input is a step:
// "s" sends the byte, "i" idles for a byte's time, "r" presses reset, and "." ends a batch.
// It prints each byte that the design sends, and the LED at the end of a batch.
module bench(input clk);
  localparam CLOCKS = `CLOCKS_PER_100_BITS;
  reg rx = 1, rst = 0;
  wire tx, led;
  `DESIGN

  integer step, value, sending = 10 * CLOCKS, receiving = -1;
  reg [9:0] sent = 10'h3ff, received;
  always @(posedge clk) begin
    if (sending >= 10 * CLOCKS) begin
      sending = sending - 10 * CLOCKS;
      step = $fgetc(32'h8000_0000);
      value = $fgetc(32'h8000_0000);
      if (value < 0) $finish;
      if (step == ".") begin
        $display(". %b", led);
        $fflush;
      end
      sent = step == "s" ? {1'b1, value[7:0], 1'b0} : 10'h3ff;
      rst <= step == "r";
    end
    rx <= sent[sending / CLOCKS];
    sending = sending + 100;

    if (receiving < 0) begin
      if (tx === 0) receiving = 50;
    end else begin
      receiving = receiving + 100;
      if (receiving % CLOCKS >= CLOCKS / 2 && receiving % CLOCKS < CLOCKS / 2 + 100) begin
        received = {tx, received[9:1]};
        if (receiving / CLOCKS == 9) begin
          if (received[9] === 1) $display("%h", received[8:1]);
          receiving = -1;
        end
      end
    end
  end
endmodule
