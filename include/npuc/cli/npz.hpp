// NumPy's .npz files: zip archives of .npy files, stored or deflated. The same members are written as the same bytes.
#pragma once

#include <npuc/cli/files.hpp>

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace npuc::cli {

/// `read_npy` gives the array, so that one of an unknown type does not keep the others from being read.
struct npz_member {
  std::string name;  // as numpy.load gives it, without ".npy"
  bytes npy;

  friend bool operator==(npz_member const&, npz_member const&) = default;
};

namespace detail {

inline constexpr std::string_view npy_suffix = ".npy";

/// With these, minizip takes an open `std::FILE` in place of a path, and leaves it open.
inline zlib_filefunc64_def borrowed_file_functions() {
  zlib_filefunc64_def functions{};
  fill_fopen64_filefunc(&functions);
  functions.zopen64_file = [](void*, void const* file, int) { return const_cast<void*>(file); };
  functions.zclose_file = [](void*, void*) { return 0; };
  return functions;
}

inline void require_sound_archive(bool is_sound) {
  if (!is_sound) refuse("the .npz file is truncated or damaged; save it again with numpy.savez");
}

/// Makes each member the current one, and calls `f` with its entry in the directory and its name.
template <class F> void for_each_member(unzFile archive, F const& f) {
  unz_global_info64 directory{};
  require_sound_archive(archive != nullptr && unzGetGlobalInfo64(archive, &directory) == UNZ_OK);
  for (std::uint64_t index = 0; index < directory.number_entry; ++index) {
    unz_file_info64 about{};
    std::array<char, 1024> name{};
    require_sound_archive((index == 0 ? unzGoToFirstFile : unzGoToNextFile)(archive) == UNZ_OK);
    require_sound_archive(
        unzGetCurrentFileInfo64(archive, &about, name.data(), name.size() - 1, nullptr, 0, nullptr, 0) == UNZ_OK);
    f(about, name.data());
  }
}

/// Memory grows with what is really there, whatever the archive's directory claims.
inline npz_member read_current_member(unzFile archive, unz_file_info64 const& about, char const* name) {
  if ((about.flag & 1U) != 0 || (about.compression_method != 0 && about.compression_method != Z_DEFLATED))
    refuse("the .npz file is encrypted, or compressed by another method than deflate; save it with numpy.savez");

  npz_member member{name};
  if (member.name.ends_with(npy_suffix)) member.name.resize(member.name.size() - npy_suffix.size());
  require_sound_archive(unzOpenCurrentFile(archive) == UNZ_OK);
  for (std::size_t filled = 0; filled < about.uncompressed_size; filled = member.npy.size()) {
    member.npy.resize(std::min<std::size_t>(about.uncompressed_size, 2 * filled + (1U << 16)));
    auto const wanted = static_cast<int>(member.npy.size() - filled);
    require_sound_archive(unzReadCurrentFile(archive, &member.npy[filled], wanted) == wanted);
  }
  require_sound_archive(unzCloseCurrentFile(archive) == UNZ_OK);  // compares the checksum
  return member;
}

}  // namespace detail

inline bool is_npz(byte_view file) {
  constexpr std::uint32_t first_member = 0x04034B50, empty_archive = 0x06054B50;
  return file.size() >= 4 &&
         (load<std::uint32_t>(file.data()) == first_member || load<std::uint32_t>(file.data()) == empty_archive);
}

/// In the archive's order, which is that of the arguments of numpy.savez.
inline result<std::vector<npz_member>> read_npz(byte_view file) {
  return attempt([&] {
    if (!is_npz(file)) refuse("the file is not a .npz archive; save one with numpy.savez");
    if (file[2] == 5) refuse("the .npz file holds no arrays");
    detail::open_file const memory(fmemopen(const_cast<std::uint8_t*>(file.data()), file.size(), "rb"));
    if (!memory) throw std::bad_alloc();
    zlib_filefunc64_def functions = detail::borrowed_file_functions();
    std::unique_ptr<void, decltype(&unzClose)> const archive(unzOpen2_64(memory.get(), &functions), &unzClose);

    std::uint64_t room_bytes = max_file_bytes;
    detail::for_each_member(archive.get(), [&](unz_file_info64 const& about, char const* /*name*/) {
      if (about.uncompressed_size > room_bytes) refuse("the .npz file unpacks to more than the limit of 2 GiB");
      room_bytes -= about.uncompressed_size;
    });
    std::vector<npz_member> members;
    detail::for_each_member(archive.get(), [&](unz_file_info64 const& about, char const* name) {
      members.push_back(detail::read_current_member(archive.get(), about, name));
    });
    return members;
  });
}

/// Stored, as by numpy.savez, and dated 1 January 1980, where the zip calendar begins.
inline bytes write_npz(std::span<npz_member const> members) {
  constexpr std::size_t most_header_bytes = 256;
  std::size_t capacity = most_header_bytes;
  for (npz_member const& member : members) capacity += most_header_bytes + 2 * member.name.size() + member.npy.size();
  if (capacity > max_file_bytes) refuse("the .npz file would be larger than the limit of 2 GiB");
  bytes file(capacity);
  detail::open_file const memory(fmemopen(file.data(), file.size(), "r+b"));
  if (!memory) throw std::bad_alloc();

  zlib_filefunc64_def functions = detail::borrowed_file_functions();
  zipFile archive = zipOpen2_64(memory.get(), APPEND_STATUS_CREATE, nullptr, &functions);
  zip_fileinfo const about{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  bool const is_written = std::ranges::all_of(members, [&](npz_member const& member) {
    std::string const name = member.name + std::string(detail::npy_suffix);
    return zipOpenNewFileInZip(archive, name.c_str(), &about, nullptr, 0, nullptr, 0, nullptr, 0, 0) == ZIP_OK &&
           zipWriteInFileInZip(archive, member.npy.data(), static_cast<unsigned>(member.npy.size())) == ZIP_OK &&
           zipCloseFileInZip(archive) == ZIP_OK;
  });
  ensure(zipClose(archive, nullptr) == ZIP_OK && is_written && std::fflush(memory.get()) == 0,
         "an archive fits the memory that is set aside for it");
  return {file.begin(), file.begin() + std::ftell(memory.get())};
}

}  // namespace npuc::cli
