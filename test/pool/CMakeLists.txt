uma_test(huge)
