uma_test(keg)
