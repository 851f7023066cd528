#pragma once

#include "ahead/narrowing.h"
#include "ahead/pieces.h"
#include "ahead/strands.h"
#include "backends/cpu/scheduling/schedule.h"

namespace weft::ahead {

/// The constants of one variant, and the calls that make them from their pieces when the model starts.
class Constants {
 public:
  Constants(Image& image, Pieces& pieces) : image_(&image), pieces_(&pieces) {}

  void Add(Address address, Code bytes, const std::vector<Strand>& strands);

  /// Reserves the memory that ScheduleBatch needs, and returns where the script is to put each batch.
  Address ReserveStaging();
  /// For a batch of the file of weights or, with none, for the pieces that ship in the module.
  void ScheduleBatch(cpu::Schedule& schedule, std::optional<size_t> batch) const;

 private:
  struct Shipment {
    Strand strand;
    /// Its bytes have gone to the piece.
    Narrowed form;
    const Piece* piece;
    Address constant;
  };

  static void ScheduleWidening(cpu::Schedule& schedule, const Shipment& shipment, Address from, Address to);

  Image* image_;
  Pieces* pieces_;
  std::vector<Shipment> shipments_;
  Address staging_ = Address::None;
  Address widened_ = Address::None;
};

}  // namespace weft::ahead
