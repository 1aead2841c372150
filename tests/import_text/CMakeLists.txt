cuwhy_tests(import_text cuwhy_import)
