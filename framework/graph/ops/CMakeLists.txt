troupe_layer(ops COLD USES troupe_kernels)
