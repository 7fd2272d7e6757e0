NPUC_UNIT void add_rules<ethosu::u55_family::rules>(rule_set&);
NPUC_UNIT void add_rules<ethosu::u85_family::rules>(rule_set&);
NPUC_UNIT std::vector<op_info const*> op_infos<list<nn::structural_ops, ethosu::family::native_ops>>();
NPUC_UNIT pass_info describe_pass<bound<ethosu::emit_commands, ethosu::u55_family>>();
NPUC_UNIT pass_info describe_pass<bound<ethosu::emit_commands, ethosu::u85_family>>();
