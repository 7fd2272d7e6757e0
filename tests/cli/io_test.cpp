#include "tests/cli/scratch_folder.hpp"

#include <npuc/cli/files.hpp>
#include <npuc/cli/npy.hpp>
#include <npuc/cli/vela_ini.hpp>

#include <doctest/doctest.h>

#include <sys/stat.h>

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
  resize_file(path / "file", max_input_bytes + 1);
  check_refused(read_bytes(path / "file"), "2 GiB");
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

TEST_CASE("other .npy files are refused") {
  auto const file = [](std::string_view type, std::string_view order, std::string_view shape) {
    return npy(fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}", type, order, shape), {1, 2});
  };
  check_refused(read_npy(file("<f8", "False", "2,")), "type '<f8'");
  check_refused(read_npy(file(">i2", "False", "1,")), "big-endian");
  check_refused(read_npy(file("|i1", "True", "2,")), "Fortran");
  check_refused(read_npy(file("|i1", "False", "-2,")), "shape");
  check_refused(read_npy(file("|i1", "False", "3,")), "2 bytes of data, but i8 [3] takes 3");
  check_refused(read_npy(file("|i1", "False", "6, 3074457345618258603")), "2 bytes of data");  // 2, modulo 2^64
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

TEST_CASE("a bad .ini file is refused with its line") {
  check_refused(parse_config("[S]\na=\n 1\nb 2\n", "my.ini"), "my.ini, line 4");
  check_refused(parse_config("[S]\r\na=1\r\na=2\r\n", "my.ini"), "line 3: duplicate key");
  check_refused(parse_config("a=1\n[S]\n", "my.ini"), "before any section");
  check_refused(parse_config("\xFF\xFE[\0S\0]\0"sv, "my.ini"), "UTF-8");
}

TEST_CASE_FIXTURE(scratch_folder, "Arm/vela.ini is built in, and other files are read") {
  CHECK(value_or_refuse(read_config("Arm/vela.ini")).size() == 11 + 6);
  check_refused(read_config(path / "Arm/vela.ini"), "No such file");
  REQUIRE(write_bytes(path / "Arm/vela.ini", bytes_of("[S]\na=1"sv)).has_value());
  CHECK(value_or_refuse(read_config(path / "Arm/vela.ini")).size() == 1);
}

}  // namespace
}  // namespace npuc::cli
