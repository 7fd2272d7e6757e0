// Issues NPU operations by hand, and runs the checked command stream on the simulator.
#include <npuc/prebuilt/assembler.hpp>

#include <iostream>

namespace {

using namespace npuc::ethosu;

void blur_and_pool(std::string_view variant) {
  feature_map input, output;
  npuc::result<assembly> outcome = assemble(variant, [&](assembler& npu) {
    input = npu.new_map({4, 4, 1});  // height, width, depth
    feature_map const blurred = npu.new_map({4, 4, 1});
    output = npu.new_map({2, 2, 1});

    operation blur = operation_on(opcode::conv, input, blurred);
    blur.y = blur.x = {.taps = 3, .pad_before = 1};
    channel_scale const half_plus_one{.bias = 2, .multiplier = 1 << 30, .shift = 31};
    npu.give_weights(blur, std::vector<std::int8_t>{0, 2, 0, 2, 4, 2, 0, 2, 0}, {&half_plus_one, 1});
    npu.prefetch_weights(blur);  // a DMA to the arena; the assembler adds the wait
    npu.run(blur);

    operation pool = operation_on(opcode::max_pool, blurred, output);
    pool.y = pool.x = {.taps = 2, .stride = 2};
    npu.run(pool);
  });
  assembly made = npuc::value_or_refuse(std::move(outcome));

  npuc::bytes arena(made.region_bytes[arena_region]);
  arena[input.base[0] + 5] = 10;  // row 1, column 1
  std::array const regions{npuc::region{made.constants, true}, npuc::region{arena}};
  sim::load_stock_stream(parse_payload(made.payload), regions)->run({});
  npuc::ensure(std::ranges::equal(std::span(arena).subspan(output.base[0], 4), npuc::bytes{21, 11, 11, 1}),
               "the point is doubled, its neighbours get it once, and all gain 1");
  std::cout << variant << ": " << made.words.size() << " words, " << made.constants.size() << " bytes of constants\n";
}

}  // namespace

int main() {
  npuc::result<void> const outcome = npuc::attempt([] {
    for (npu_config const& row : u55_rows) blur_and_pool(row.name);
    for (npu_config const& row : u85_rows) blur_and_pool(row.name);
  });
  if (!outcome) std::cerr << outcome.error().message << '\n';
  return outcome ? 0 : 1;
}
