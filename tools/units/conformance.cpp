#include <npuc/conformance/suite.hpp>
#include <npuc/prebuilt/api.hpp>

namespace npuc {

#define NPUC_UNIT extern template
#include <npuc/prebuilt/verify.inc>

template conformance_report check_conformance<>(toolkit const&, conformance_options const&);

}  // namespace npuc
