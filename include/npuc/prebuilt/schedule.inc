NPUC_UNIT pass_info describe_pass<ethosu::chain_kernels>();
NPUC_UNIT pass_info describe_pass<ethosu::choose_layouts>();
NPUC_UNIT ethosu::schedule ethosu::make_schedule<>(compilation&, ethosu::back_end const&);
