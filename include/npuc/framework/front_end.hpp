// A front end reads one format. It declares:
//
//   operators                                     its source operators
//   simplifications                               optional: rules on several of them, which apply before placement
//   template <class Operators> using verdict_on   optional: `ok`, or the first of them that it cannot read
//   Source read(byte_view)                        refuses a damaged file
//   source_model import(Source const&)
//   bytes write(Source const&, program const&, memory_system const&)
//   bool has_custom_operator(Source const&, std::string_view)      optional: to refuse a file that is compiled already
//
// A toolchain names one as its `front_end`, and may list `other_front_ends`. Each of those also declares:
//
//   bool recognises(byte_view)                    by the content; what none of them takes goes to `front_end`
//   format, tflite::file outline(Source const&)   only for the command: its name, and its tensors and operators
#pragma once

#include <npuc/framework/source_op.hpp>

#include <utility>
#include <vector>

namespace npuc {
namespace detail {

template <class Toolchain> struct other_front_ends {
  using type = list<>;
};
template <class Toolchain>
  requires requires { typename Toolchain::other_front_ends; }
struct other_front_ends<Toolchain> {
  using type = flatten<typename Toolchain::other_front_ends>;
};

template <class FrontEnd> using operators_in = typename FrontEnd::operators;

template <class Main, class Work>
auto with_first_to_recognise(list<> /*others*/, byte_view /*file*/, Work const& work) {
  return work.template operator()<Main>();
}
template <class Main, class Next, class... Later, class Work>
auto with_first_to_recognise(list<Next, Later...> /*others*/, byte_view file, Work const& work) {
  return Next::recognises(file) ? work.template operator()<Next>()
                                : with_first_to_recognise<Main>(list<Later...>{}, file, work);
}

}  // namespace detail

template <class Toolchain>
using front_ends_of = flatten<list<typename Toolchain::front_end, typename detail::other_front_ends<Toolchain>::type>>;

template <class Toolchain>
using source_ops_of = boost::mp11::mp_transform<detail::operators_in, front_ends_of<Toolchain>>;

/// Calls `work.template operator()<FrontEnd>()` with the front end for a file.
template <class Toolchain, class Work> auto with_front_end(byte_view file, Work const& work) {
  return detail::with_first_to_recognise<typename Toolchain::front_end>(
      typename detail::other_front_ends<Toolchain>::type{}, file, work);
}

/// The main graph becomes the body of one island, whose results go to these source tensors.
inline void make_one_island(model& ir, std::span<int const> outputs) {
  graph_id const inside = ir.add_graph();
  graph& body = ir[inside];
  std::swap(body, ir[graph_id::main]);
  for (graph_id const in : graphs_in_use(ir, inside))
    for (node_id const id : ir[in].order()) erase_if_dead(ir[in], id);

  builder b(ir, graph_id::main, 0);
  for (value const argument : body.arguments)
    b.graph().set_source_tensor(b.argument(body[argument].type), body[argument].source_tensor);
  std::vector<tensor_type> types;
  for (value const result : body.operands(body.exit)) types.push_back(body[result].type);
  std::vector<value> const results = results_of(b.add_node(island{inside}, b.graph().arguments, types));
  for (value const result : results) b.graph().set_source_tensor(result, outputs[result.result]);
  b.yield(results);
}

}  // namespace npuc
