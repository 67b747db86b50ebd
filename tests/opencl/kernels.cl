kernel void add(global const double* params__dt, global const double* state__in, global double* state__v) {
  state__v[get_global_id(0)] += params__dt[0] * state__in[get_global_id(0)];
}

kernel void twice(global const double* state__v, global double* state__out) {
  state__out[get_global_id(0)] = 2 * state__v[get_global_id(0)];
}

kernel void count(global long* a, global long* b) {
  ++a[get_global_id(0)];
  ++b[get_global_id(0)];
}

kernel void number(float scale, /* by value, */ uint grid__shape1, ulong grid__shape2, global float* grid) {
  const size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  grid[(z * grid__shape1 + y) * grid__shape2 + x] = scale * (float)(100 * z + 10 * y + x);
}
