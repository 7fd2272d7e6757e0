#include "tests/cli/scratch_folder.hpp"

#include <npuc/cli/files.hpp>
#include <npuc/cli/npy.hpp>
#include <npuc/cli/npz.hpp>
#include <npuc/cli/vela_ini.hpp>

#include <boost/algorithm/hex.hpp>
#include <doctest/doctest.h>

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <future>
#include <numeric>

namespace npuc::cli {
namespace {

using namespace std::string_view_literals;

template <class T> void check_refused(result<T> const& outcome, std::string_view words) {
  REQUIRE_FALSE(outcome.has_value());
  CHECK_MESSAGE(outcome.error().message.find(words) != std::string::npos, outcome.error().message);
}

TEST_CASE_FIXTURE(scratch_folder, "a file is written whole, in a new folder, and nothing else is left") {
  fs::path const file = path / "a" / "b" / "model";
  for (bytes const& data : {bytes(100'000, 7), bytes{1, 2}, bytes{}}) {
    REQUIRE(write_bytes(file, data).has_value());
    CHECK(value_or_refuse(read_bytes(file)) == data);
  }
  CHECK(std::distance(fs::directory_iterator(file.parent_path()), {}) == 1);

  create_symlink(file, path / "link");
  REQUIRE(write_bytes(path / "link", bytes{9}).has_value());
  CHECK(value_or_refuse(read_bytes(file)) == bytes{9});
}

TEST_CASE_FIXTURE(scratch_folder, "a pipe is written in place and read to its end") {
  fs::path const pipe = path / "pipe";
  REQUIRE(::mkfifo(pipe.c_str(), 0600) == 0);
  bytes data(100'000);
  std::iota(data.begin(), data.end(), 0);
  auto reading = std::async(std::launch::async, [&] { return value_or_refuse(read_bytes(pipe)); });
  CHECK(write_bytes(pipe, data).has_value());
  CHECK(reading.get() == data);
  CHECK(is_fifo(pipe));
}

TEST_CASE_FIXTURE(scratch_folder, "a path that cannot be used is named, with the reason") {
  check_refused(read_bytes(path / "missing"), "missing': No such file");
  check_refused(read_bytes(path), "it is a folder");
  check_refused(write_bytes(path, {}), "it is a folder");
  REQUIRE(write_bytes(path / "file", {}).has_value());
  check_refused(write_bytes(path / "file" / "below", {}), "Not a directory");
  check_refused(write_bytes(path / std::string(300, 'x'), bytes{1}), "too long");
  CHECK(std::distance(fs::directory_iterator(path), {}) == 1);
  resize_file(path / "file", max_file_bytes + 1);
  check_refused(read_bytes(path / "file"), "2 GiB");
}

/// A folder with the two outputs of an earlier run.
struct second_run : scratch_folder {
  std::array<output, 2> outputs{{{path / "small", bytes(10, 2)}, {path / "large", bytes(100'000, 2)}}};

  second_run() {
    for (output const& each : outputs) value_or_refuse(write_bytes(each.path, bytes{1}));
  }

  /// Writes in a process of its own, after `hinder`. Returns its status, which is 0 if it was refused with `words`.
  int write_after(void (*hinder)(), std::string_view words) const {
    pid_t const child = ::fork();
    if (child == 0) {
      hinder();
      result<void> const written = write_files(outputs);
      ::_exit(!written && written.error().message.find(words) != std::string::npos ? 0 : 1);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    return status;
  }

  void check_unharmed() const {
    for (output const& each : outputs) CHECK(value_or_refuse(read_bytes(each.path)) == bytes{1});
  }
  [[nodiscard]] std::ptrdiff_t file_count() const { return std::distance(fs::directory_iterator(path), {}); }
};

void set_limit(int resource, rlim_t most) {
  rlimit const limit{most, most};
  ::setrlimit(resource, &limit);
}

TEST_CASE_FIXTURE(second_run, "a disk that fills up harms no earlier output, and keeps no part of a new one") {
  auto const fill_up = [] {
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    set_limit(RLIMIT_FSIZE, 5000);
  };
  CHECK(write_after(fill_up, "large': File too large") == 0);
  check_refused(write_files(std::array{outputs[0], output{"/dev/full", {1}}}), "No space left");
  check_unharmed();
  CHECK(file_count() == 2);
}

TEST_CASE_FIXTURE(second_run, "nor does a read-only folder") {
  auto const give_up_privileges = [] {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> none{};
    ::syscall(SYS_capset, &header, none.data());
  };
  permissions(path, fs::perms::owner_write, fs::perm_options::remove);
  CHECK(write_after(give_up_privileges, "small': Permission denied") == 0);
  permissions(path, fs::perms::owner_all);
  check_unharmed();
  CHECK(file_count() == 2);
}

TEST_CASE_FIXTURE(second_run, "nor does a kill in the middle of a file") {
  auto const kill_when_full = [] {
    static_cast<void>(std::signal(SIGXFSZ, [](int) { static_cast<void>(std::raise(SIGKILL)); }));
    set_limit(RLIMIT_FSIZE, 5000);
  };
  int const status = write_after(kill_when_full, "");
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
  check_unharmed();
  if (int const nameless = ::open(path.c_str(), O_TMPFILE | O_WRONLY, 0600); nameless >= 0) {
    ::close(nameless);
    CHECK(file_count() == 2);
  }
  REQUIRE(write_files(outputs).has_value());
  CHECK(value_or_refuse(read_bytes(outputs[1].path)) == outputs[1].data);
}

TEST_CASE_FIXTURE(second_run, "no path leads an output over an input, or over another output") {
  std::array const inputs{outputs[0].path.string()};
  create_symlink(outputs[0].path, path / "soft");
  create_hard_link(outputs[0].path, path / "hard");
  for (char const* const name : {"small", "./small", "new/../small", "soft", "hard", "newer/../soft"})
    check_refused(write_files(std::array{outputs[1], output{path / name, {2}}}, inputs), "would overwrite the input");
  check_refused(write_files(std::array{outputs[1], output{path / "./large", {2}}}), "two outputs");
  check_refused(write_files(std::array{outputs[1], output{path / "newest" / std::string(300, 'x'), {2}}}), "too long");
  check_unharmed();
}

TEST_CASE_FIXTURE(scratch_folder, "there may be more outputs than open files") {
  std::vector<output> outputs;
  for (std::uint8_t number = 0; number < 100; ++number) outputs.push_back({path / std::to_string(number), {number}});
  rlimit usual{};
  ::getrlimit(RLIMIT_NOFILE, &usual);
  rlimit const few{50, usual.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &few);
  result<void> const written = write_files(outputs);
  ::setrlimit(RLIMIT_NOFILE, &usual);
  CHECK(written.has_value());
  for (output const& each : outputs) CHECK(value_or_refuse(read_bytes(each.path)) == each.data);
  CHECK(std::distance(fs::directory_iterator(path), {}) == 100);
}

/// As NumPy lays a file out, with the data at byte 128.
bytes npy(std::string header, bytes const& data, std::string_view lead = "\x93NUMPY\1\0v\0"sv) {
  header.resize(127 - lead.size(), ' ');
  bytes file(lead.begin(), lead.end());
  append(file, bytes_of(header + '\n'));
  append(file, data);
  return file;
}

TEST_CASE(".npy arrays of versions 1 to 3 are read, and written as NumPy does") {
  npy_array const array{element_type::i16, {1, 2}, {1, 0, 255, 255}};
  std::string const header = "{'descr': '<i2', 'fortran_order': False, 'shape': (1, 2), }";
  for (auto const lead : {"\x93NUMPY\1\0v\0"sv, "\x93NUMPY\2\0t\0\0\0"sv, "\x93NUMPY\3\0t\0\0\0"sv})
    CHECK(value_or_refuse(read_npy(npy(header, array.data, lead))) == array);
  CHECK(write_npy(array) == npy(header, array.data));
  CHECK(write_npy({element_type::u8, {1}, {5}}) ==
        npy("{'descr': '|u1', 'fortran_order': False, 'shape': (1,), }", {5}));
  CHECK(value_or_refuse(read_npy(npy(R"({"shape":(),"fortran_order":False,"descr":"|b1"})", {1}))) ==
        npy_array{element_type::boolean, {}, {1}});
}

TEST_CASE("a .npy array becomes little-endian and in C order, and its floats 32 bits wide") {
  auto const read = [](std::string_view type, std::string_view order, std::string_view shape, bytes const& data) {
    return value_or_refuse(read_npy(
        npy(fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}", type, order, shape), data)));
  };
  auto const floats = [](std::vector<float> const& values) {
    return npy_array{element_type::f32, {std::ssize(values)}, {bytes_of(values).begin(), bytes_of(values).end()}};
  };
  CHECK(read(">i2", "True", "2, 1, 3", {0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6}) ==
        npy_array{element_type::i16, {2, 1, 3}, {1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0}});
  CHECK(read(">f8", "False", "1,", {0xBF, 0xF8, 0, 0, 0, 0, 0, 0}) == floats({-1.5F}));
  CHECK(read("<f2", "False", "4,", {0x00, 0xBE, 0xFF, 0x7B, 0x01, 0x00, 0x00, 0x7C}) ==
        floats({-1.5F, 65504, 0x1p-24F, std::numeric_limits<float>::infinity()}));
  CHECK(read("|S3", "False", "", {7, 0, 0}) == npy_array{element_type::u8, {3}, {7, 0, 0}});
}

TEST_CASE(".npz archives are read and written, and a damaged one is refused") {
  bytes saved;  // by numpy.savez_compressed(file, a=numpy.array([1, -2], "int16"))
  boost::algorithm::unhex(
      "504b03042d000000080000002100a1738eafffffffffffffffff05001400612e6e707901001000840000000000000048000000000000009b"
      "ec17ea1b10c9c850c650ad9e925a9c5ca46ea5a06e9369a4aea3a09e965f54529498179f5f94920a12774bcc294e058a17672416a402f91a"
      "463a9a3a0ab50a14002e46867fff01504b01022d032d000000080000002100a1738eaf480000008400000005000000000000000000000080"
      "0100000000612e6e7079504b05060000000001000100330000007f0000000000"sv,
      std::back_inserter(saved));
  std::vector<npz_member> members{{"a", write_npy({element_type::i16, {2}, {1, 0, 254, 255}})}};
  CHECK(value_or_refuse(read_npz(saved)) == members);
  for (std::size_t at = 0; at < saved.size(); ++at) {
    bytes damaged = saved;
    damaged[at] ^= 0x55;
    if (result<std::vector<npz_member>> const read = read_npz(damaged))
      CHECK(read.value().at(0).npy == members[0].npy);
    else
      check_refused(read, ".npz");
  }
  check_refused(read_npz(byte_view(saved).first(100)), "truncated");
  check_refused(read_npz(write_npz({})), "no arrays");

  // The directory's sizes are added up before any member is unpacked, so the first one's lie is never found.
  bytes bomb = write_npz(std::array{members[0], members[0]});
  constexpr std::size_t unpacked_size_at = 24;
  for (std::size_t at = 0; at + unpacked_size_at < bomb.size(); ++at)
    if (load<std::uint32_t>(&bomb[at]) == 0x02014B50) store(&bomb[at + unpacked_size_at], std::uint32_t{3} << 29);
  check_refused(read_npz(bomb), "the limit of 2 GiB");

  members.push_back({"large", write_npy({element_type::u8, {300'000}, bytes(300'000, 7)})});
  CHECK(value_or_refuse(read_npz(write_npz(members))) == members);
}

TEST_CASE("other .npy files are refused") {
  auto const file = [](std::string_view type, std::string_view order, std::string_view shape) {
    return npy(fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}", type, order, shape), {1, 2});
  };
  check_refused(read_npy(file("<c8", "False", "2,")), "type '<c8'");
  check_refused(read_npy(file("|O", "False", "2,")), "type 'object'");
  check_refused(read_npy(file("|i1", "False", "-2,")), "shape");
  check_refused(read_npy(file("|i1", "False", "3,")), "2 bytes of data, but i8 [3] takes 3");
  check_refused(read_npy(file("|i1", "False", "6, 3074457345618258603")), "2 bytes of data");  // 2, modulo 2^64
  CHECK(read_npy(write_npy({element_type::u8, std::vector<std::int64_t>(64, 1), {7}})).has_value());
  check_refused(read_npy(write_npy({element_type::u8, std::vector<std::int64_t>(65, 1), {7}})), "the limit of 64");
  check_refused(read_npy(npy("{}", {})), "has no 'descr'");
  check_refused(read_npy(npy("", {}, "\x93NUMPY\4\0"sv)), "version 4");
  bytes const whole = file("|i1", "False", "2,");
  for (std::size_t size = 0; size < whole.size(); ++size)
    check_refused(read_npy(byte_view(whole).first(size)), size < 6 ? "not a .npy" : "truncated");
}

TEST_CASE("an .ini file is read as people type it") {
  std::vector<ethosu::config_section> const expected{{"Memory_Mode.Mine", {{"a", "1"}, {"b", "x.y"}}}};
  for (std::string const& text : std::vector<std::string>{
           "[Memory_Mode.Mine]\na=1\nb=x.y",
           "\xEF\xBB\xBF[Memory_Mode.Mine]\r\na = 1\r\n\r\nb: x.y\r\n",
           "[Memory_Mode.Mine] is mine\nA=1\nB=x.y",
           "[Memory_Mode.Mine]\ra=1\rb=x.y\r",
           "# one\n  [Memory_Mode.Mine] ; two\n\ta=1 ; three\n    b=x.y # four: 4\n",
           "[Memory_Mode.Mine]\na =\n  ; the value follows\n  1\nb=x.y\n;" + std::string(10'000, '-'),
       }) {
    CAPTURE(text);
    CHECK(value_or_refuse(parse_config(text, "my.ini")) == expected);
  }
  CHECK(value_or_refuse(parse_config("[DEFAULT]\na=0\nb=x.y\n[Memory_Mode.Mine]\na=1", "my.ini")).back() ==
        expected[0]);
}

TEST_CASE("an .ini file may use all of Python's dialect") {
  auto const sections = value_or_refuse(parse_config("[Memory_Mode.A#1]\n[Tool]\nx=a\n  b\n  x = c\n"
                                                     "[Memory_Mode.B]\nport=Axi%(N)s\nn=1\nloop=%(loop)s%(loop)s",
                                                     "my.ini"));
  REQUIRE(sections.size() == 3);
  CHECK(sections[0] == ethosu::config_section{"Memory_Mode.A#1"});
  CHECK(sections[1].settings.at("x") == "a b x = c");
  CHECK(sections[2].settings.at("port") == "Axi1");
  CHECK(sections[2].settings.at("loop").size() < 4096);
}

TEST_CASE("a bad .ini file is refused with its line") {
  check_refused(parse_config("[S]\na=\n 1\nb 2\n", "my.ini"), "my.ini, line 4");
  check_refused(parse_config("[S]\r\na=1\r\na=2\r\n", "my.ini"), "line 3: duplicate key");
  check_refused(parse_config("a=1\n[S]\n", "my.ini"), "before any section");
  check_refused(parse_config("\xFF\xFE[\0S\0]\0"sv, "my.ini"), "UTF-8");
}

TEST_CASE_FIXTURE(scratch_folder, "several .ini files are read as one") {
  REQUIRE(write_bytes(path / "a", bytes_of("[DEFAULT]\na=1\n[S]\nb=2\nc=2\n"sv)).has_value());
  REQUIRE(write_bytes(path / "b", bytes_of("[DEFAULT]\nb=3\n[S]\nc=%(b)s0\n[T]"sv)).has_value());
  auto const sections = value_or_refuse(read_configs({path / "a", path / "b"}));
  CHECK(sections.at(1) == ethosu::config_section{"S", {{"a", "1"}, {"b", "2"}, {"c", "20"}}});
  CHECK(sections.at(2) == ethosu::config_section{"T", {{"a", "1"}, {"b", "3"}}});
}

TEST_CASE_FIXTURE(scratch_folder, "Arm/vela.ini is built in, and other files are read") {
  CHECK(value_or_refuse(read_configs({"Arm/vela.ini"})).size() == 11 + 6);
  check_refused(read_configs({path / "Arm/vela.ini"}), "No such file");
  REQUIRE(write_bytes(path / "Arm/vela.ini", bytes_of("[S]\na=1"sv)).has_value());
  CHECK(value_or_refuse(read_configs({path / "Arm/vela.ini"})).size() == 1);
}

}  // namespace
}  // namespace npuc::cli
