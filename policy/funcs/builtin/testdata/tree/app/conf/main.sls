conf: test.nop
