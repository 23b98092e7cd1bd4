uma_test(smr)
