"""The words that Verilog reserves."""

_OLD = """always and assign automatic begin buf bufif0 bufif1 case casex casez cmos deassign default
    defparam disable edge else end endcase endfunction endgenerate endmodule endprimitive endspecify
    endtable endtask event for force forever fork function generate genvar highz0 highz1 if ifnone
    initial inout input integer join large localparam macromodule medium module nand negedge nmos
    nor not notif0 notif1 or output parameter pmos posedge primitive pull0 pull1 pulldown pullup
    rcmos real realtime reg release repeat rnmos rpmos rtran rtranif0 rtranif1 scalared signed small
    specify specparam strong0 strong1 supply0 supply1 table task time tran tranif0 tranif1 tri tri0
    tri1 triand trior trireg unsigned vectored wait wand weak0 weak1 while wire wor xnor xor"""
_NEW = """accept_on alias always_comb always_ff always_latch assert assume before bind bins binsof
    bit bool break byte cell chandle checker class clocking config const constraint context continue
    cover covergroup coverpoint cross design dist do endchecker endclass endclocking endconfig
    endgroup endinterface endpackage endprogram endproperty endsequence enum eventually expect
    export extends extern final first_match foreach forkjoin global iff ignore_bins illegal_bins
    implements implies import incdir include inside instance int interconnect interface intersect
    join_any join_none let liblist library local logic longint matches modport nettype new nexttime
    noshowcancelled null package packed priority program property protected pulsestyle_ondetect
    pulsestyle_onevent pure rand randc randcase randsequence ref reject_on restrict return s_always
    s_eventually s_nexttime s_until s_until_with sequence shortint shortreal showcancelled soft
    solve static string strong struct super sync_accept_on sync_reject_on tagged this throughout
    timeprecision timeunit type typedef union unique unique0 until until_with untyped use uwire var
    virtual void wait_order weak wildcard with within wone wreal"""

KEYWORDS = frozenset(_OLD.split())
"""Those that no tool takes for a name."""
RESERVED = KEYWORDS.union(_NEW.split())
"""With those of configurations and of SystemVerilog, and three that Icarus adds."""
