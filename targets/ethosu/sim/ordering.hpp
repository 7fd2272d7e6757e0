// Finds races. The hardware runs transfers and kernel operations in two queues and compares no addresses, so running
// commands one at a time gives its values only if the stream orders every pair of accesses that conflict:
//
//   earlier            later                              ordered by
//   transfer           anything                           DMA_WAIT
//   kernel             transfer, or weights and records   KERNEL_WAIT
//   kernel writes      the next one's IFM or IFM2         BLOCKDEP
//   kernel             the next one writes                the pipeline
//
// A command has also finished once its queue has been filled by later ones.
#pragma once

#include <npuc/targets/ethosu/isa/command.hpp>
#include <npuc/targets/ethosu/sim/transfer.hpp>

#include <bitset>
#include <deque>

namespace npuc::ethosu::sim {

/// What a family says of one operation's use of the NPU's own memory.
struct resource_use {
  int job_depth = 1;  // the input channels of one job, if the operation mixes them
  int table_bytes = 0;
  bool destroys_tables = false;
  bool may_overwrite_spent_input = false;  // else an input may only be overwritten element for element
};

/// Follows a stream's commands in order. They must outlive it.
class race_finder {
public:
  race_finder(address_space const& memory, npu_config const& config) : memory_(&memory), config_(&config) {}

  void issue(wait const& until) {
    if (until.after_links != 0) {
      waits_in_chain_.push_back(until);
      return;
    }
    keep_last(until.on == queue::dma ? transfers_ : kernels_, until.unfinished);
  }

  void issue(transfer const& copy, std::size_t word) {
    auto [reads, written] = footprints_of(copy, *memory_);
    work started{.word = word, .reads = std::move(reads), .writes = {std::move(written)}};
    if (first_meeting(started.reads, started.writes)) refuse("the DMA overwrites its own source");
    check_against(transfers_, started, "DMA_WAIT");
    check_against(kernels_, started, "KERNEL_WAIT");
    if (!copy.target_region) loaded_ |= table_mask(copy.target_offset, copy.source.length);
    transfers_.push_back(std::move(started));
    keep_last(transfers_, config_->dmas_in_flight);
  }

  /// `uses` has an entry for each link.
  void issue(kernel const& chain, std::span<resource_use const> uses, std::size_t word) {
    work started{.word = word, .chain = &chain};
    for (std::size_t link = 0; link < chain.links.size(); ++link) {
      for (wait const& until : waits_in_chain_)
        if (std::cmp_equal(until.after_links, link)) keep_last(transfers_, until.unfinished);
      add_link(started, chain.links[link], uses[link]);
      check_against(transfers_, started, "DMA_WAIT");
    }
    waits_in_chain_.clear();
    for (operation const& op : chain.links)
      for (feature_map const* input : {&op.ifm, &op.ifm2})
        if (input->where == storage::memory) check_input(started, op, *input, uses.front());
    if (uses.front().destroys_tables && !kernels_.empty() && kernels_.back().uses_table &&
        chain.links.front().block_dependency != 0)
      refuse("race: the operation overwrites the table that word {} still uses; BLOCKDEP must be 0",
             kernels_.back().word);
    kernels_.push_back(std::move(started));
    keep_last(kernels_, kernels_in_flight);
  }

private:
  struct work {
    std::size_t word = 0;
    kernel const* chain = nullptr;
    std::vector<footprint> reads, writes;  // a kernel's OFM is its first write
    std::size_t streams = 0;               // how many of the first reads are weights and records
    bool uses_table = false;

    [[nodiscard]] bool has_ofm() const { return chain->links.back().ofm.where == storage::memory; }
    [[nodiscard]] std::int64_t blocks() const { return block_grid(chain->links.back()).volume(); }
  };
  using table_set = std::bitset<table_memory_bytes>;

  static table_set table_mask(std::int64_t offset, std::int64_t length) {
    return ~table_set{} >> static_cast<std::size_t>(table_memory_bytes - length) << static_cast<std::size_t>(offset);
  }

  static void keep_last(std::deque<work>& queue, int count) {
    while (std::ssize(queue) > count) queue.pop_front();
  }

  static std::optional<std::pair<std::string_view, std::string_view>> first_meeting(std::span<footprint const> these,
                                                                                    std::span<footprint const> those) {
    for (footprint const& one : these)
      for (footprint const& other : those)
        if (meet(one, other)) return std::pair{one.what, other.what};
    return std::nullopt;
  }

  static void check_pairs(std::span<footprint const> later, std::span<footprint const> earlier, std::size_t word,
                          std::string_view remedy) {
    if (auto const names = first_meeting(later, earlier))
      refuse("race between {} and {} of word {}: a {} is missing", names->first, names->second, word, remedy);
  }

  static void check_against(std::deque<work> const& unfinished, work const& started, std::string_view remedy) {
    for (work const& earlier : unfinished) {
      check_pairs(started.reads, earlier.writes, earlier.word, remedy);
      check_pairs(started.writes, earlier.writes, earlier.word, remedy);
      check_pairs(started.writes, earlier.reads, earlier.word, remedy);
    }
  }

  void add_link(work& to, operation const& op, resource_use const& use) {
    for (byte_range const& stream : op.weights)
      if (stream.length != 0) to.reads.push_back(memory_->of("the weight stream", stream, access::read));
    for (byte_range const& stream : op.scales)
      if (stream.length != 0) to.reads.push_back(memory_->of("the scale stream", stream, access::read));
    if (&op == &to.chain->links.front()) {  // only a first link has streams
      to.streams = to.reads.size();
      for (work const& earlier : kernels_) check_pairs(to.reads, earlier.writes, earlier.word, "KERNEL_WAIT");
    }
    for (feature_map const* input : {&op.ifm, &op.ifm2})
      if (input->where == storage::memory) to.reads.push_back(read_of(op, *input, whole(input->shape)));
    if (op.ofm.where == storage::memory) {
      to.writes.push_back(written_by(op, whole(op.ofm.shape)));
      if (auto const names = first_meeting(std::span(to.reads).first(to.streams), to.writes))
        refuse("the OFM overwrites {} of its own operation", names->first);
    }
    if (use.table_bytes != 0) {
      to.reads.push_back(
          memory_->of("the table", {address_space::table_region, op.table_offset, use.table_bytes}, access::read));
      to.uses_table = true;
      if ((table_mask(op.table_offset, use.table_bytes) & ~loaded_).any())
        refuse("the table at {} is not loaded, or an operation without a table has overwritten it", op.table_offset);
    }
    if (use.destroys_tables) {
      to.writes.push_back(
          memory_->of("the SHRAM buffers", {address_space::table_region, 0, table_memory_bytes}, access::write));
      loaded_.reset();
    }
  }

  [[nodiscard]] footprint read_of(operation const& op, feature_map const& input, box const& part) const {
    return memory_->of(&input == &op.ifm ? "the IFM" : "IFM2", input, part, access::read);
  }
  [[nodiscard]] footprint written_by(operation const& op, box const& part) const {
    return memory_->of("the OFM", stored_ofm(op), stored_box(op, part), access::write);
  }
  [[nodiscard]] footprint block_written_by(work const& by, std::int64_t block) const {
    return written_by(by.chain->links.back(), block_box(by.chain->links.back(), block));
  }

  /// `use` is that of the chain's first link, which sets the jobs.
  void check_input(work const& started, operation const& op, feature_map const& input, resource_use const& use) const {
    footprint const read = read_of(op, input, whole(input.shape));
    if (!kernels_.empty() && kernels_.back().has_ofm() && meet(read, kernels_.back().writes.front()))
      check_block_dependency(started, op, input, use.job_depth);
    if (!started.has_ofm() || !meet(read, started.writes.front()) ||
        is_exactly_in_place(op, input, started.chain->links.back()))
      return;
    if (!use.may_overwrite_spent_input || reads_own_output(started, op, input))
      refuse("the OFM overlaps {} other than element for element", read.what);
  }

  /// A job is one block, or one slice of its input channels. Job `j` may read while the last `BLOCKDEP - j` blocks of
  /// the operation before are unwritten.
  void check_block_dependency(work const& started, operation const& op, feature_map const& input, int job_depth) const {
    work const& earlier = kernels_.back();
    operation const& first = started.chain->links.front();
    int const slices = mixes_depth(first.code) ? ceil_div(first.ifm.shape.c, job_depth) : 1;
    for (int job = 0; job < op.block_dependency && job / slices < started.blocks(); ++job) {
      box part = input_box(op, input, block_box(op, job / slices));
      if (mixes_depth(op.code) && (&input == &op.ifm || weights_are_ifm2(op)))
        part[2] = {job % slices * job_depth, std::min((job % slices + 1) * job_depth, input.shape.c)};
      footprint const read = read_of(op, input, part);
      for (std::int64_t block = std::max<std::int64_t>(earlier.blocks() - (op.block_dependency - job), 0);
           block < earlier.blocks(); ++block)
        if (meet(read, block_written_by(earlier, block)))
          refuse("race: job {} reads {} from block {} of the {} of word {}; BLOCKDEP {} is too large", job, read.what,
                 block, earlier.blocks(), earlier.word, op.block_dependency);
    }
  }

  [[nodiscard]] bool is_exactly_in_place(operation const& op, feature_map const& input, operation const& last) const {
    feature_map const& ofm = last.ofm;
    bool const pointwise =
        !mixes_depth(op.code) && !is_resize(op.code) && op.y.taps == 1 && op.x.taps == 1 && !is_padded(op);
    if (!pointwise || !stores_in_order(last) || input.shape != ofm.shape ||
        size_bytes(input.type) != size_bytes(ofm.type))
      return false;
    auto const address = [&](feature_map const& map, int y, int x, int c) {
      return memory_->at(map.region, pixel_offset(map, y, x) + channel_offset(map, c));
    };
    for (int y = 0; y < ofm.shape.h; ++y)
      for (int x = 0; x < ofm.shape.w; ++x)
        for (int c = 0; c < ofm.shape.c; c += brick_depth)
          if (address(input, y, x, c) != address(ofm, y, x, c)) return false;
    return true;
  }

  /// Whether some block reads a byte that an earlier block of the same operation wrote.
  [[nodiscard]] bool reads_own_output(work const& started, operation const& op, feature_map const& input) const {
    footprint written;
    for (std::int64_t block = 0; block < started.blocks(); ++block) {
      if (meet(read_of(op, input, input_box(op, input, block_box(op, block))), written)) return true;
      for (byte_run const run : block_written_by(started, block).runs) written.runs.push_back(run);
      written.settle();
    }
    return false;
  }

  address_space const* memory_;
  npu_config const* config_;
  std::deque<work> transfers_, kernels_;
  std::vector<wait> waits_in_chain_;
  table_set loaded_;
};

}  // namespace npuc::ethosu::sim
