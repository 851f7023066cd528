#include "formats/tflite/rare/rare_operators.h"

#include "formats/common/lowering_lists.h"

namespace weft::tflite {

std::vector<const Lowering*> ListRareLowerings() {
#define WEFT_TABLE(Name) Name##Lowerings(),
  return common::JoinTables<Lowering>({WEFT_RARE_TFLITE_LOWERINGS(WEFT_TABLE)});
#undef WEFT_TABLE
}

const Lowering* FindRareLowering(std::string_view name) {
  static const std::vector<const Lowering*> kAll = ListRareLowerings();
  return common::FindNamed(kAll, name);
}

}  // namespace weft::tflite
