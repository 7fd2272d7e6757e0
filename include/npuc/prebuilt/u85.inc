NPUC_UNIT ethosu::back_end ethosu::describe_back_end<ethosu::u85_blocks, ethosu::u85_timing, ethosu::u85_weights, ethosu::u85_encoding, ethosu::u85_decoder>();
NPUC_UNIT std::unique_ptr<ethosu::command_writer> ethosu::open_stream<ethosu::u85_encoding>(ethosu::npu_config const&);
NPUC_UNIT ethosu::kernel_cost ethosu::choose_blocks<ethosu::u85_blocks, ethosu::u85_timing>(std::span<ethosu::operation>, ethosu::platform const&, bool);
