#include "tests/targets/ethosu/isa/assemble.hpp"

#include <npuc/targets/ethosu/isa/disassemble.hpp>
#include <npuc/targets/ethosu/isa/payload.hpp>
#include <npuc/targets/ethosu/isa/u55_decoder.hpp>
#include <npuc/targets/ethosu/isa/u85_decoder.hpp>

#include <set>

namespace npuc::ethosu::testing {
namespace {

using words = std::vector<std::uint32_t>;

std::vector<command> decode_u55(std::string const& text, npu_config const& config = u55_rows[3]) {
  return u55_decoder::decode(assemble<u55_isa>(u55_setup() + text + " STOP"), config);
}
std::vector<command> decode_u85(std::string const& text) {
  return u85_decoder::decode(assemble<u85_isa>(u85_setup() + text + " STOP"), u85_rows[1]);
}
operation first_operation(std::vector<command> const& commands) {
  return std::get<kernel>(commands.front().action).links.front();
}

TEST_CASE_TEMPLATE("a table's names, bits and slots are each used once", Isa, u55_isa, u85_isa) {
  std::set<std::string_view> names;
  std::map<std::uint16_t, std::uint64_t> masks;
  std::map<std::size_t, std::uint16_t> slots;
  for (field const& row : Isa::fields) {
    INFO(std::string(row.name));
    CHECK(names.insert(row.name).second);
    CHECK((masks[row.code] & row.mask) == 0);
    masks[row.code] |= row.mask;
    CHECK(info_of<Isa>(row.code).name == row.command_name());
    if (!is_register(row.code)) continue;
    CHECK(row.slot() < register_slots);
    CHECK(slots.emplace(row.slot(), row.code).first->second == row.code);
    CHECK(row.unpack(row.pack(row.most())) == row.most());
    if (row.coded != coding::as_typed) CHECK(row.unpack(row.pack(row.least())) == row.least());
    CHECK_THROWS_AS((void)row.pack(row.most() + 1), refusal);
    CHECK_THROWS_AS((void)row.pack(row.least() - 1), refusal);
  }
}

TEST_CASE("commands have the words of Arm's headers") {
  CHECK(assemble<u85_isa>("POOL=3 IFM_STRIDE_Y=512 STOP=65535") ==
        words{0x00030005, 0x00004005, 0x00000200, 0xFFFF0000});
  CHECK(assemble<u55_isa>("KERNEL_STRIDE.x=3 KERNEL_STRIDE.y=4") == words{0x00400122, 0x02420122});
  CHECK(assemble<u55_isa>("OFM_BASE0=4294967297 OFM_STRIDE_X=-1") == words{0x00014010, 1, 0x00FF4014, 0xFFFFFFFF});
  CHECK(assemble<u55_isa>("IFM_ZERO_POINT=-128 OFM_WIDTH=65536") == words{0xFF800109, 0xFFFF0111});
}

TEST_CASE("the disassembler names fields, and refuses nothing") {
  CHECK(disassemble<u55_decoder>(words{0x00014024, 7, 0x00004010, 0x1F40, 0x00070111, 0x00010006, 0x8000010F, 0x77,
                                       0x4000}) == "      0  OFM_SCALE multiplier=7 shift=1\n"
                                                   "      2  OFM_BASE0 0x1f40\n"
                                                   "      4  OFM_WIDTH 8\n"
                                                   "      5  ELEMENTWISE 1 (add)\n"
                                                   "      6  IFM_REGION 0 reserved=0x8000\n"
                                                   "      7  unknown command 0x0077 0x0\n"
                                                   "      8  0x00004000 without its payload\n");
}

TEST_CASE("a COP1 payload has the driver's layout, and is read back") {
  words const stream(0x10002, 7);
  bytes const data = make_payload(u55_rows[2], stream);
  CHECK(std::ranges::equal(byte_view(data).first(32),
                           bytes_of(words{0x31504F43, 0x00100001, 0x1807, 0x10066001, 5, 5, 5, 0x00020102})));
  payload const read = parse_payload(data);
  CHECK((read.config_word == 0x1807 && read.id_word == 0x10066001 && read.stream_offset_bytes == 32 &&
         read.words == stream));
  check_outcome([] { make_payload(u55_rows[0], words((4 << 20) + 1)); }, "16 MiB");
}

TEST_CASE("a COP2 payload is read and written, and any malformed payload is refused") {
  words const cop1{0x31504F43, 1, 0x1807, 0x10066001, 0x00010002, 0xFFFF0000};
  words const cop2{0x32504F43, 1,          52,         0, 1, 44, 36,  0x4D554556, 1,
                   20,         0x20000118, 0x20007000, 1, 0, 0,  ~0U, 0xFFFF0000};
  payload const read = parse_payload(bytes_of(cop2));
  CHECK((read.config_word == 0x20000118 && read.stream_offset_bytes == 64 && read.words == words{0xFFFF0000}));
  CHECK(std::ranges::equal(make_cop2_payload(read, 0), bytes_of(cop2)));
  words separate = cop2;
  separate[12] = 2;
  separate[13] = 4848;
  CHECK(std::ranges::equal(make_cop2_payload(parse_payload(bytes_of(separate)), 4848), bytes_of(separate)));
  for (words const& whole : {cop1, cop2})
    for (std::size_t size = 0; size < 4 * whole.size(); ++size)
      CHECK_THROWS_AS(parse_payload(bytes_of(whole).first(size)), refusal);

  auto const check = [](words changed, std::size_t at, std::uint32_t value, std::string_view part) {
    changed[at] = value;
    check_outcome([&] { parse_payload(bytes_of(changed)); }, part);
  };
  check(cop1, 0, 0, "not with COP1");
  check(cop1, 1, 9, "unknown action");
  check(cop1, 2, 0, "which NPU");
  check(cop2, 1, 2, "version 2");
  check(cop2, 4, 0, "illegal type");
  check(cop2, 4, 9, "no command stream");
  check(cop2, 7, 0, "VEUM");
  check(cop2, 12, 3, "addressing 3");
}

TEST_CASE("commands cover the stream, and the IFM's size follows from the window") {
  auto const commands =
      decode_u55("KERNEL_HEIGHT=5 KERNEL_STRIDE.dilation_y=2 KERNEL_STRIDE.x=3 IFM_PAD_TOP=2 IFM_PAD_BOTTOM=1 POOL=1 "
                 "KERNEL_WAIT=1 DMA_DST_REGION.internal=1 DMA_DST_REGION.region=3 DMA_DST=47360 DMA_START");
  REQUIRE(commands.size() == 4);
  operation const op = first_operation(commands);
  CHECK((op.code == opcode::average_pool && op.y == window_axis{3, 1, 2, 2, 1} && op.ifm.shape == extent{5, 10, 16}));
  CHECK(std::get<wait>(commands[1].action).on == queue::kernel);
  CHECK(std::get<transfer>(commands[2].action) == transfer{{0, 0, 256}, std::nullopt, 256});
  CHECK((commands[0].word == 0 && commands[2].word == commands[0].end_word + 1 &&
         commands[2].end_word == commands[2].word + 5));
  CHECK(first_operation(decode_u55("POOL=1")).code == opcode::sum_pool);
}

TEST_CASE("a U55's operand scales go with their maps") {
  scaling const scaled{1000, 12, round_mode::twice, 20}, shifted{1 << 19};
  for (int const swapped : {0, 1})
    for (int const mode : {1, 2}) {
      operation const op = first_operation(
          decode_u55(fmt::format("OPA_SCALE.multiplier=1000 OPA_SCALE.shift=12 IFM2_BROADCAST.swapped={} "
                                 "IFM_PRECISION.operand_scaling={} ELEMENTWISE=2",
                                 swapped, mode)));
      bool const on_ifm = mode == 1 + swapped;
      CHECK((op.ifm_scale == (on_ifm ? scaled : shifted) && op.ifm2_scale == (on_ifm ? shifted : scaled)));
    }
}

TEST_CASE("the decoders refuse what an operation cannot say") {
  auto const raw = [](words const& stream, std::string_view part) {
    check_outcome([&] { u55_decoder::decode(stream, u55_rows[3]); }, part);
  };
  raw({0x00010005, 0}, "word 0: OFM_HEIGHT is used before it is set");
  raw({0x0008010F, 0}, "IFM_REGION has the reserved bits 0x8");
  raw({0x010F, 0x0007, 0}, "word 1: 0x0007 is an unknown command");
  raw({0x8000}, "unknown command");
  raw({0x010F}, "ends without STOP");
  raw({0, 0}, "commands follow STOP");
  raw({0x4000}, "ends before the payload");

  using cases = std::initializer_list<std::pair<char const*, char const*>>;
  for (auto const& sample : cases{
           {"IRQ", "IRQ 0 is not supported"},
           {"ELEMENTWISE=10", "ELEMENTWISE 10 is not supported"},
           {"PARALLEL_MODE=1", "has no PARALLEL_MODE"},
           {"IFM_PRECISION.size=2 IFM_PRECISION.signed=0 POOL=0", "IFM_PRECISION.size is 2"},
           {"KERNEL_STRIDE.small_subkernels=1 POOL=0", "small_subkernels is 1"},
           {"KERNEL_STRIDE.dilation_x=2 KERNEL_WIDTH=2 CONV", "even size"},
           {"IFM_PAD_TOP=4 POOL=0", "leaves no rows"},
           {"ACC_FORMAT.width=2 POOL=0", "ACC_FORMAT.width is 2"},
           {"ACTIVATION.function=1 POOL=0", "ACTIVATION.function is 1"},
           {"ACTIVATION.function=16 ACTIVATION.range=2 POOL=0", "ACTIVATION.range is 2"},
           {"OFM_PRECISION.one_scale=0 POOL=1", "records on sum_pool"},
           {"OPA_SCALE.shift=1 ELEMENTWISE=1", "16-bit multiplier"},
           {"IFM_UPSCALE=1 ELEMENTWISE=1", "IFM_UPSCALE is 1"},
           {"CONV", "WEIGHT0_LENGTH is 0"},
           {"DMA_SRC_REGION.dimensions=2 DMA_START", "dimensions is 2"},
           {"DMA_SRC_REGION.internal=1 DMA_START", "internal is 1"},
       })
    check_outcome([&] { decode_u55(sample.first); }, sample.second);
  check_outcome([] { decode_u55("POOL=0", u55_rows[5]); }, "PARALLEL_MODE is used before it is set");

  for (auto const& sample : cases{
           {"BRANCH.target=0", "BRANCH 0 is not supported"},
           {"RESIZE=1", "RESIZE 1 is not supported"},
           {"IFM_PRECISION.storage=1 POOL=0", "storage is 1"},
           {"OFM_PRECISION.transpose=4 POOL=0", "transpose is 4"},
           {"ACC_FORMAT.no_output=1 POOL=0", "no_output is 1"},
           {"ACTIVATION.function=8 POOL=0", "the table gives i16"},
           {"IFM_DEPTH=1 ELEMENTWISE=1", "IFM_DEPTH is 1"},
           {"RESIZE_X_STEP.one_int=1 RESIZE=0", "block_int is 0"},
           {"DMA_SRC_REGION.indexed=1 DMA_DST_REGION.indexed=1 DMA_START", "both ends"},
           {"OFM_PRECISION.storage=2 POOL=0 BLOCKDEP=1", "BLOCKDEP changes inside a chain"},
           {"OFM_PRECISION.storage=2 POOL=0 DMA_START", "DMA_START stands inside a chain"},
           {"OFM_PRECISION.storage=2 POOL=0", "STOP stands inside a chain"},
           {"OFM_PRECISION.storage=2 POOL=0 OFM_PRECISION.storage=0 ELEMENTWISE=6", "IFM_PRECISION is used before"},
       })
    check_outcome([&] { decode_u85(sample.first); }, sample.second);
}

}  // namespace
}  // namespace npuc::ethosu::testing
