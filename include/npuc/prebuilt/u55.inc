NPUC_UNIT ethosu::back_end ethosu::describe_back_end<ethosu::u55_blocks, ethosu::u55_timing, ethosu::u55_weights, ethosu::u55_encoding, ethosu::u55_decoder>();
NPUC_UNIT std::unique_ptr<ethosu::command_writer> ethosu::open_stream<ethosu::u55_encoding>(ethosu::npu_config const&);
NPUC_UNIT ethosu::kernel_cost ethosu::choose_blocks<ethosu::u55_blocks, ethosu::u55_timing>(std::span<ethosu::operation>, ethosu::platform const&, bool);
