#include "formats/onnx/einsum.h"

#include <algorithm>

namespace weft::onnx {
namespace {

/// A tensor with a letter for each axis. The axes of an ellipsis have the codes 1, 2, ..., counted from its end.
struct Term {
  Value value;
  std::string labels;
};

bool Contains(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

/// Those of the labels that are among the others, or with `isAmong` false those that aren't.
std::string Filter(std::string labels, std::string_view others, bool isAmong) {
  std::erase_if(labels, [&](char label) { return Contains(others, label) != isAmong; });
  return labels;
}

std::string ExpandEllipsis(std::string_view text, int64_t count) {
  std::string labels(text);
  const size_t position = labels.find("...");
  if (position == std::string::npos) return labels;
  labels.erase(position, 3);
  for (int64_t code = 1; code <= count; ++code) labels.insert(position, 1, static_cast<char>(code));
  return labels;
}

Value Arrange(const Node& node, const Term& term, std::string_view order) {
  Ints permutation;
  for (const char label : order) permutation.push_back(static_cast<int64_t>(term.labels.find(label)));
  return permutation == AllAxes(term.labels.size()) ? term.value : node.Transpose(term.value, permutation);
}

/// Takes the diagonal of each repeated label, and sums over the labels that nothing else needs.
Term Simplify(const Node& node, Term term, std::string_view needed) {
  for (auto axis = std::ssize(term.labels); axis-- > 0;) {
    const char label = term.labels[static_cast<size_t>(axis)];
    const auto first = static_cast<int64_t>(term.labels.find(label));
    if (first != axis) {
      Value steps = node.Count(node.Size(term.value, axis));
      Value isDiagonal = node.Compare(ComparisonOperation::Equal, node.AlignWith(steps, term.value, first),
                                      node.AlignWith(steps, term.value, axis));
      term.value = node.Select(isDiagonal, term.value, 0);
    } else if (Contains(needed, label)) {
      continue;
    }
    term.value = node.Reduce(ReduceOperation::Sum, term.value, {axis}, false);
    term.labels.erase(static_cast<size_t>(axis), 1);
  }
  return term;
}

Term Contract(const Node& node, Term a, Term b, const std::string& needed) {
  a = Simplify(node, a, needed + b.labels);
  b = Simplify(node, b, needed + a.labels);
  const std::string shared = Filter(a.labels, b.labels, true);
  const std::string batch = Filter(shared, needed, true);
  const std::string depth = Filter(shared, needed, false);
  const std::string rows = Filter(a.labels, shared, false);
  const std::string columns = Filter(b.labels, shared, false);
  Value left = Arrange(node, a, batch + rows + depth);
  Value right = Arrange(node, b, batch + depth + columns);
  const int64_t kept = std::ssize(batch);
  const auto asMatrices = [&](Value value, int64_t split) {
    return node.ReshapeTail(value, kept,
                            {node.Product(node.Sizes(value, kept, split)), node.Product(node.Sizes(value, split))});
  };
  const int64_t leftSplit = kept + std::ssize(rows);
  const int64_t rightSplit = kept + std::ssize(depth);
  Value first = asMatrices(left, leftSplit);
  Value product = node.Cast(node.Add(MatMulDescriptor{}, first, asMatrices(right, rightSplit)), TypeOf(first));
  return {node.ReshapeTail(product, kept, {node.Sizes(left, kept, leftSplit), node.Sizes(right, rightSplit)}),
          batch + rows + columns};
}

/// Without an arrow, the result has the ellipsis and then the labels that appear once, in alphabetical order.
std::string ImpliedResult(const std::string& all) {
  std::string result = "...";
  for (char label = 'A'; label <= 'z'; ++label) {
    if (std::ranges::count(all, label) == 1) result += label;
  }
  return result;
}

}  // namespace

Value Einsum(Node& node) {
  std::string equation(node.GetText("equation"));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::vector<Term> terms;
  std::string all;
  int64_t ellipsis = 0;
  const std::string operands = equation.substr(0, arrow) + ",";
  for (size_t start = 0, end = 0; (end = operands.find(',', start)) != std::string::npos; start = end + 1) {
    const std::string_view text = std::string_view(operands).substr(start, end - start);
    Value value = node.Input(terms.size());
    const int64_t count = RankOf(value) - std::ssize(text) + 3;
    const Term& term = terms.emplace_back(Term{value, ExpandEllipsis(text, count)});
    Require(std::ssize(term.labels) == RankOf(value) && !Contains(term.labels, '.'), "'", text, "' doesn't fit ",
            value->GetTensorInfo());
    if (Contains(text, '.')) ellipsis = std::max(ellipsis, count);
    all += term.labels;
  }
  const std::string result =
      ExpandEllipsis(arrow != std::string::npos ? equation.substr(arrow + 2) : ImpliedResult(all), ellipsis);
  Require(terms.size() == node.inputs.size() && Filter(result, all, false).empty(), "the equation '", equation,
          "' doesn't fit the inputs");

  Term total = terms[0];
  all.erase(0, total.labels.size());
  for (size_t i = 1; i < terms.size(); ++i) {
    all.erase(0, terms[i].labels.size());
    total = Contract(node, total, terms[i], result + all);
  }
  return Arrange(node, Simplify(node, total, result), result);
}

}  // namespace weft::onnx
