HIPFLAGS = -std=c++14 -O3 -Wall -Werror --offload-arch=gfx942 -munsafe-fp-atomics -DPAIR=1,2

test: lanes
	./lanes

lanes: main.o in_c.o kernel.cpp
	hipcc $(HIPFLAGS) $^ -o $@ -lhipblas -lamd_comgr -pthread -rdynamic -fPIC '-Wl,-rpath,$$ORIGIN/lib' \
		-Xlinker -rpath -Xlinker '$$ORIGIN/more'

main.o: main.cpp
	g++ $(shell hipconfig --cpp_config) -D__HIP_PLATFORM_AMD__ -c $<

in_c.o: in_c.c
	gcc $(shell hipconfig --cpp_config) -D__HIP_PLATFORM_AMD__ -Wall -Werror -c $<
