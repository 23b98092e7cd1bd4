uma_test(settings)
