#include "formats/tflite/rare/rare_operators.h"

#include "formats/common/lowering_lists.h"
#include "formats/tflite/rare/parts.h"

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

std::unique_ptr<RareParts> MakeRareParts() { return std::make_unique<Parts>(); }

}  // namespace weft::tflite
