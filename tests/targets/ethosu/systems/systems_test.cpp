// The expected figures are those that Vela 5.1 prints with --verbose-config.
#include <npuc/targets/ethosu/systems.hpp>

#include <doctest/doctest.h>

namespace npuc::ethosu {
namespace {

constexpr npu_config u55 = u55_rows[2];
constexpr npu_config u65 = u55_rows[4];
constexpr npu_config u85 = u85_rows[1];

memory_system resolved(npu_config const& npu, system_request const& request = {}) {
  return value_or_refuse(resolve_system(npu, request));
}

std::string refusal_of(npu_config const& npu, system_request const& request) {
  result<memory_system> const system = resolve_system(npu, request);
  return system ? "accepted" : system.error().message;
}

system_request own_mode(std::map<std::string, std::string> settings) {
  return {.sections = {{"Memory_Mode.Mine", std::move(settings)}}, .memory_mode = "Mine"};
}

TEST_CASE("each family has Vela's defaults") {
  memory_system const small = resolved(u55, {.system_config = "internal-default"});
  CHECK(small.system_name == "Ethos_U55_High_End_Embedded");
  CHECK(small.clock_hz == 500e6);
  CHECK(small.external.kind == memory_kind::off_chip_flash);
  CHECK(small.external.clock_scale == 0.125);
  CHECK(small.sram.reads_in_flight == 8);  // the stock figure is 4
  CHECK(small.constants_external);
  CHECK_FALSE(small.has_cache());
  CHECK_FALSE(small.sram_limit_bytes.has_value());

  memory_system const middle = resolved(u65);
  CHECK(middle.has_cache());
  CHECK(middle.sram_limit_bytes == 393216);
  CHECK(middle.external.write_latency == 250);
  CHECK(resolved(u85).sram.ports == 2);
}

TEST_CASE("memory modes place the constants and limit the SRAM") {
  CHECK_FALSE(resolved(u55, {.memory_mode = "Sram_Only"}).constants_external);
  CHECK_FALSE(resolved(u65, {.memory_mode = "Dedicated_Sram"}).sram_limit_bytes.has_value());
  CHECK(resolved(u65, {.arena_cache_size = 1000}).sram_limit_bytes == 1000);
  CHECK(resolved(u65, own_mode({{"inherit", "Memory_Mode.Dedicated_Sram_256KB"}})).sram_limit_bytes == 262144);
  CHECK(resolved(u65, own_mode({{"inherit", "Memory_Mode.Dedicated_Sram_256KB"}, {"Arena_Cache_Size", "5"}}))
            .sram_limit_bytes == 5);
}

TEST_CASE("a user's sections merge in order, and hide the stock one of their name") {
  std::string const name = "System_Config.Ethos_U65_Client_Server";
  memory_system const system = resolved(u65, {.sections = {{name, {{"core_clock", "1e8"}, {"axi1_port", "Dram"}}},
                                                           {name, {{"core_clock", "2e8"}, {"board", "mine"}}}}});
  CHECK(system.clock_hz == 2e8);
  CHECK(system.external.kind == memory_kind::dram);
  CHECK(system.external.clock_scale == 1);
  CHECK(system.external.read_latency == 0);
  CHECK(system.external.reads_in_flight > 0);
}

TEST_CASE("SRAM may be on either port") {
  system_request request = own_mode({{"arena_mem_area", "Axi1"}, {"cache_mem_area", "Axi1"}});
  request.sections.push_back({"System_Config.Swapped", {{"axi0_port", "OnChipFlash"}}});
  request.system_config = "Swapped";
  memory_system const system = resolved(u55, request);
  CHECK(system.holding(memory_area::constants).kind == memory_kind::on_chip_flash);
  CHECK(system.holding(memory_area::arena).kind == memory_kind::sram);
}

TEST_CASE("a wrong name gets the nearest one, or all of them") {
  CHECK(refusal_of(u55, {.memory_mode = "shared-sram"}) ==
        "unknown memory mode 'shared-sram'; did you mean Shared_Sram?");
  CHECK(refusal_of(u55, {.system_config = "Board"})
            .starts_with("unknown system configuration 'Board'; choose from Ethos_U55_Deep_Embedded, "));
  CHECK(refusal_of(u55, own_mode({{"inherit", "Shared_Sram"}})) ==
        "[Memory_Mode.Mine] inherits from the unknown section 'Shared_Sram'; did you mean Memory_Mode.Shared_Sram?");
  CHECK(refusal_of(u55, own_mode({{"arena_cache_sise", "1"}})).ends_with("did you mean arena_cache_size?"));
}

TEST_CASE("bad values and impossible placements are refused") {
  CHECK(refusal_of(u55, own_mode({{"inherit", "Memory_Mode.Mine"}}))
            .find("circle: Memory_Mode.Mine -> Memory_Mode.Mine") != std::string::npos);
  CHECK(refusal_of(u55, own_mode({{"arena_cache_size", "384KB"}})) ==
        "[Memory_Mode.Mine] arena_cache_size is '384KB'; expected a whole decimal number from 0 to 4294967296");
  CHECK(refusal_of(u55, own_mode({{"const_mem_area", "Axi2"}})).ends_with("expected one of Axi0, Axi1"));
  CHECK(refusal_of(u55, {{{"System_Config.S", {{"core_clock", "nan"}}}}, "S"})
            .starts_with("[System_Config.S] core_clock is 'nan'"));
  CHECK(refusal_of(u55, {.arena_cache_size = -1}).starts_with("the arena cache size is -1"));
  CHECK(refusal_of(u65, own_mode({{"cache_mem_area", "Axi1"}})).ends_with("the cache must be in Sram"));
  CHECK(refusal_of(u65, own_mode({{"arena_mem_area", "Axi1"}}))
            .starts_with("memory mode Mine puts the constants on Axi0"));
  CHECK(refusal_of(u65, {.system_config = "Ethos_U65_Embedded"}).find("read-only") != std::string::npos);
  CHECK(refusal_of(u55, {{}, "Ethos_U65_High_End", "Dedicated_Sram"}).find("ethos-u55-128 writes only to Sram") !=
        std::string::npos);
}

}  // namespace
}  // namespace npuc::ethosu
