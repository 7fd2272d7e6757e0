NPUC_UNIT std::shared_ptr<device const> make_device<ethosu::device_with<ethosu::u55_decoder, ethosu::u55_timing, ethosu::sim::u55_simulator>>(ethosu::npu_config const&);
NPUC_UNIT std::shared_ptr<device const> make_device<ethosu::device_with<ethosu::u85_decoder, ethosu::u85_timing, ethosu::sim::u85_simulator>>(ethosu::npu_config const&);
