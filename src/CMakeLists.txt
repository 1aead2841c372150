cuwhy_layer(base LINKS dep::zlib dep::zstd Threads::Threads)
target_link_libraries(cuwhy_base PUBLIC fmt::fmt-header-only)

cuwhy_layer(model USES base)
cuwhy_layer(sass USES base model LINKS dep::elf dep::xxhash)
