# The text and CSV of other profilers. samples/ holds made-up runs in each tool's form, and also seeds the fuzzer.
cuwhy_tests(import_text cuwhy_import)
