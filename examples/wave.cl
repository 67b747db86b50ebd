// The wave equation on a periodic grid, by leapfrog. wave.cpp runs this file through OpenCL, or as C++.

kernel void kick(double params__dt, uint state__u__shape0, uint state__u__shape1, global const double* state__u,
                 global double* state__v) {
  const size_t rows = state__u__shape0, columns = state__u__shape1;
  const size_t x = get_global_id(0), y = get_global_id(1);
  const double around = state__u[y * columns + (x + 1) % columns] + state__u[y * columns + (x + columns - 1) % columns] +
                        state__u[(y + 1) % rows * columns + x] + state__u[(y + rows - 1) % rows * columns + x];
  state__v[y * columns + x] += params__dt * (around - 4 * state__u[y * columns + x]);
}

kernel void drift(double params__dt, global const double* state__v, global double* state__u) {
  const size_t i = get_global_id(0);
  state__u[i] += params__dt * state__v[i];
}

// Of each row of the grid, in the form that leapfrog conserves.
kernel void measure(double params__dt, uint state__u__shape1, global const double* state__u,
                    global const double* state__v, global double* state__energy) {
  const size_t rows = get_global_size(0), columns = state__u__shape1, y = get_global_id(0);
  double sum = 0;
  for (size_t x = 0; x < columns; ++x) {
    const size_t here = y * columns + x, right = y * columns + (x + 1) % columns, below = (y + 1) % rows * columns + x;
    const double across = state__u[right] - state__u[here], down = state__u[below] - state__u[here];
    sum += state__v[here] * state__v[here] + across * (across - params__dt * (state__v[right] - state__v[here])) +
           down * (down - params__dt * (state__v[below] - state__v[here]));
  }
  state__energy[y] = sum / 2;
}
