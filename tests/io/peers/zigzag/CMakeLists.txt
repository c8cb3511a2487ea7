tilewright_test(zigzag tilewright_io)
