#include "cache_lines.hpp"

void acme::pad_to_cache_lines::run(npuc::compilation& job) {
  for (npuc::buffer& each : job.plan.buffers) each.size_bytes = npuc::round_up(each.size_bytes, cache_line_bytes);
}
