# `make run` builds the reproducer with nvcc, runs the kernel on its captured data, checks the output and prints the time.
NVCC ?= nvcc

run: repro
	./repro > results.txt; status=$$?; cat results.txt; \
	  if [ -f REPORT.in ]; then sed '/^@RESULTS@$$/{r results.txt'"$$(printf '\nd;}')" REPORT.in > REPORT.md; fi; exit $$status

repro: repro.cu
	$(NVCC) -std=c++17 -O2 repro.cu -o repro -lcuda

.PHONY: run
