#include <npuc/nnapi/convert.hpp>
#include <npuc/nnapi/model.hpp>

struct my_hal : npuc::nnapi::hal_1_3 {
#ifdef NPUC_MUST_FAIL
  static std::size_t dimensions(operand const& of) { return of.dimensions.size(); }
#endif
};

int main() { return npuc::nnapi::convert<my_hal, npuc::list<>>(my_hal::model{}) ? 1 : 0; }
