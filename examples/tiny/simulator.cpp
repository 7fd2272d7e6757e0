// What the commands do, how long they take, and how they read. It uses none of the compiler's arithmetic.
#include "tiny.hpp"

#include <npuc/base/arithmetic.hpp>

#include <algorithm>
#include <array>

namespace tiny {
namespace {

using npuc::refuse;
__extension__ using wide = __int128;

constexpr std::array opcode_names{"copy", "add", "sub", "mul", "min", "max", "dense", "lookup"};

std::vector<command> decode(npuc::byte_view payload) {
  if (payload.size() < sizeof(header) || (payload.size() - sizeof(header)) % sizeof(command) != 0)
    refuse("a payload of {} bytes holds no whole number of commands", payload.size());
  std::vector<command> commands;
  for (std::size_t at = sizeof(header); at < payload.size(); at += sizeof(command)) {
    command const& next = commands.emplace_back(npuc::load<command>(&payload[at]));
    if (static_cast<std::size_t>(next.code) >= opcode_names.size() || next.count < 1 || next.count > most_elements ||
        next.depth < 1 || next.depth > most_elements)
      refuse("the command at byte {} is illegal", at);
  }
  return commands;
}

wide scaled(wide x, scaling by) {
  if (by.shift < 0 || by.shift > 63) refuse("the shift {} is outside 0..63", by.shift);
  auto const to_nearest = [](wide n, int bits) { return (2 * n + (wide{1} << bits)) >> (bits + 1); };
  if (by.twice == 0 || by.shift <= 31) return to_nearest(x * by.multiplier, by.shift);
  wide const high = to_nearest(x * by.multiplier, 31);
  return high < 0 ? -to_nearest(-high, by.shift - 31) : to_nearest(high, by.shift - 31);
}

npuc::element_type type_of(vector const& of) {
  using enum npuc::element_type;
  for (npuc::element_type const type : {i8, i16, i32, i64})
    if (size_bytes(type) == of.element_bytes) return type;
  refuse("no element has {} bytes", of.element_bytes);
}

class core {
public:
  explicit core(std::vector<npuc::region> regions) : regions_(std::move(regions)) {}

  void run(command const& c, npuc::device::observer const& observe) const {
    npuc::bytes made;
    for (std::int64_t i = 0; i < c.count; ++i) {
      std::int64_t const result = compute(c, i);
      std::uint8_t* const to = place(c.out, i);
      if (regions_[c.out.region].is_constant) refuse("a command writes to the constants");
      std::memcpy(to, &result, c.out.element_bytes);
      made.insert(made.end(), to, to + c.out.element_bytes);
    }
    if (observe) observe(type_of(c.out), made, c.count);
  }

private:
  [[nodiscard]] std::uint8_t* place(vector const& of, std::int64_t index) const {
    wide const at = of.offset_bytes + wide{index} * of.stride * size_bytes(type_of(of));
    if (of.region < 0 || of.region >= std::ssize(regions_) || at < 0 ||
        at + of.element_bytes > std::ssize(regions_[of.region].data))
      refuse("a command reaches outside region {}", of.region);
    return &regions_[of.region].data[static_cast<std::size_t>(at)];
  }

  [[nodiscard]] std::int64_t read(vector const& of, std::int64_t index) const {
    return npuc::with_storage_type(
        type_of(of), [&](auto zero) -> std::int64_t { return npuc::load<decltype(zero)>(place(of, index)); });
  }

  [[nodiscard]] wide enter(vector const& of, std::int64_t index) const {
    if (of.element_bytes > 2 || of.lift < 0 || of.lift > 30) refuse("an input is too wide for the ALU");
    return scaled(wide{read(of, index) - of.zero} << of.lift, of.scale);
  }

  [[nodiscard]] std::int64_t compute(command const& c, std::int64_t i) const {
    auto const leave = [&](wide x, scaling by) {
      return static_cast<std::int64_t>(std::min<wide>(std::max<wide>(scaled(x, by) + c.out.zero, c.low), c.high));
    };
    switch (c.code) {
    case opcode::copy: return read(c.a, i);
    case opcode::add: return leave(enter(c.a, i) + enter(c.b, i), c.out.scale);
    case opcode::sub: return leave(enter(c.a, i) - enter(c.b, i), c.out.scale);
    case opcode::mul: return leave(enter(c.a, i) * enter(c.b, i), c.out.scale);
    case opcode::min: return leave(std::min(enter(c.a, i), enter(c.b, i)), c.out.scale);
    case opcode::max: return leave(std::max(enter(c.a, i), enter(c.b, i)), c.out.scale);
    case opcode::lookup: return read(c.b, read(c.a, i) + 128);
    case opcode::dense: break;
    }
    wide sum = read(c.bias, i);
    for (std::int64_t k = 0; k < c.depth; ++k) sum += enter(c.a, k) * enter(c.b, i * c.depth + k);
    auto const field = [&](int at) { return static_cast<std::int32_t>(read(c.scales, 2 * i + at)); };
    return leave(sum, {field(0), field(1), c.out.scale.twice});
  }

  std::vector<npuc::region> regions_;
};

}  // namespace

bool simulator::accepts(npuc::byte_view payload) const {
  std::array const own{header{.lanes = config_.lanes}};
  return payload.size() >= sizeof own && std::ranges::equal(payload.first(sizeof own), npuc::bytes_of(own));
}

std::string simulator::disassemble(npuc::byte_view payload) const {
  auto const at = [](vector const& of) { return fmt::format("r{}+{}", of.region, of.offset_bytes); };
  std::string text;
  for (command const& c : decode(payload))
    text += fmt::format("{} {}x{}: {} <- {}{}\n", opcode_names[static_cast<std::size_t>(c.code)], c.count, c.depth,
                        at(c.out), at(c.a), c.code == opcode::copy ? "" : ", " + at(c.b));
  return text + "stop\n";
}

void simulator::estimate(npuc::byte_view payload, npuc::memory_system const& /*system*/,
                         npuc::stream_figures& total) const {
  constexpr int start_cycles = 8;
  total.cycles += start_cycles;
  for (command const& c : decode(payload)) {
    total.cycles += start_cycles + npuc::ceil_div(std::int64_t{c.count} * c.depth, config_.lanes);
    ++(c.code == opcode::copy ? total.dmas : total.kernel_operations);
  }
}

npuc::device::runner simulator::load(npuc::byte_view payload, std::vector<npuc::region> regions) const {
  return [commands = decode(payload), npu = core(std::move(regions))](observer const& observe) {
    for (command const& next : commands) npu.run(next, observe);
  };
}

}  // namespace tiny
