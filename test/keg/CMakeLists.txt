uma_test(keg)
uma_test(gather)
