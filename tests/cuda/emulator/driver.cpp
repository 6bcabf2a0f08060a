// Becomes libcuda.so.1, which only has to exist: Troupe looks for it before it loads the module.
