cuwhy_tests(cli test_support)
