// A flatbuffer's references are relative and point forwards. So the old file can stay whole, with a
// new root and new lists in front that refer into it, and nothing in it needs to be understood.
#include "io/tflite/rewrite.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/base/error.h"
#include "schema_generated.h"

namespace tilewright::tflite {
namespace {

using flatbuffers::Offset;
using flatbuffers::uoffset_t;
using flatbuffers::voffset_t;

constexpr std::size_t kHeaderWords = 3;  // A version, the subgraphs and the tensors.
constexpr std::size_t kAlignment = 64;   // The old file moves by a multiple of this.
constexpr voffset_t kFirstUnknownField = wire::Model::VT_EXTERNAL_BUFFERS + sizeof(voffset_t);

template <class Table>
std::vector<const Table*> tables_in(const flatbuffers::Vector<Offset<Table>>* list) {
  return list != nullptr ? std::vector<const Table*>(list->begin(), list->end())
                         : std::vector<const Table*>{};
}

const flatbuffers::Table& untyped(const void* table) {
  return *static_cast<const flatbuffers::Table*>(table);
}

std::vector<std::uint8_t> plan_bytes(const Model& model, std::span<const Count> offsets) {
  std::vector<Count> words{0, std::ssize(model.subgraphs), std::ssize(offsets)};
  words.insert(words.end(), offsets.begin(), offsets.end());
  std::vector<std::uint8_t> bytes;
  for (const Count word : words) {
    if (word > std::numeric_limits<std::int32_t>::max()) {
      throw BadInput(
          {model.file},
          fmt::format("an offset of {} does not fit an offline plan", format_count(word)),
          "TFLite Micro's arena ends at 2 GiB: make the model smaller");
    }
    for (int shift = 0; shift < 32; shift += 8)
      bytes.push_back(static_cast<std::uint8_t>(word >> shift));
  }
  return bytes;
}

class Rewriter {
 public:
  explicit Rewriter(const Model& model)
      : model_(model), root_(*wire::GetModel(model.bytes.data())) {}

  std::string rewrite(const std::vector<std::uint8_t>& plan,
                      const std::vector<std::vector<int>>& order) {
    std::size_t size = model_.bytes.size();
    for (const wire::Buffer* buffer : tables_in(root_.buffers())) size += data_after(buffer).size();
    if (size > FLATBUFFERS_MAX_BUFFER_SIZE / 2) {
      throw BadInput({model_.file},
                     "the model is larger than 1 GiB, the most that gets an offline plan",
                     "write the plan as JSON or a C header");
    }
    if (size == model_.bytes.size() && can_overwrite(plan)) {
      file_ = model_.bytes;
      std::memcpy(moved(model_.plan.value_or("").data()), plan.data(), plan.size());
    } else {
      prepend(plan);
      move_outside_data();
    }
    for (std::size_t s = 0; s < order.size(); ++s) permute(*root_.subgraphs()->Get(s), order[s]);
    return std::move(file_);
  }

 private:
  std::size_t position(const void* old) const {
    return static_cast<const char*>(old) - model_.bytes.data();
  }
  char* moved(const void* old) { return file_.data() + shift_ + position(old); }

  // The builder counts from the end.
  template <class Table>
  Offset<Table> refer(const Table* old) const {
    return old != nullptr ? static_cast<uoffset_t>(old_start_ - position(old)) : 0;
  }

  std::string_view data_after(const wire::Buffer* buffer) const {
    const bool inside = buffer->data() != nullptr && buffer->data()->size() > 0;
    if (inside || buffer->at() <= 1 || buffer->at() > model_.bytes.size()) return {};
    return model_.bytes.substr(buffer->at(), buffer->bytes());
  }

  Offset<wire::Buffer> add_buffer(std::span<const std::uint8_t> data) {
    out_.ForceVectorAlignment(data.size(), 1, 16);
    return wire::CreateBuffer(out_, out_.CreateVector(data.data(), data.size()));
  }

  // The runtime does not look after the flatbuffer, so data that lies there is copied in.
  Offset<wire::Buffer> within_reach(const wire::Buffer* buffer) {
    const std::string_view data = data_after(buffer);
    if (data.empty()) return refer(buffer);
    return add_buffer({reinterpret_cast<const std::uint8_t*>(data.data()), data.size()});
  }

  // The runtime finds the lifetimes in a callee only by the long code.
  static bool lacks_long_code(const wire::Code* code) {
    const auto kind = static_cast<wire::Builtin>(code->short_builtin());
    return code->builtin() < kind && (kind == wire::Builtin::IF || kind == wire::Builtin::WHILE);
  }

  static bool is_plan(const wire::Metadata* entry) {
    return flatbuffers::GetString(entry->name()) == kPlanMetadata;
  }

  bool can_overwrite(const std::vector<std::uint8_t>& plan) const {
    if (!model_.plan || model_.plan->size() != plan.size()) return false;
    const char* old = model_.plan->data();
    return position(old) % sizeof(std::int32_t) == 0 &&
           std::ranges::count_if(tables_in(root_.metadata()), is_plan) == 1 &&
           std::ranges::none_of(tables_in(root_.codes()), lacks_long_code) &&
           std::ranges::none_of(model_.tensors, [&](const ModelTensor& tensor) {
             return tensor.data.data() == old;
           });
  }

  void prepend(const std::vector<std::uint8_t>& plan) {
    out_.PreAlign(model_.bytes.size(), kAlignment);
    out_.TrackMinAlign(kAlignment);
    out_.PushBytes(reinterpret_cast<const std::uint8_t*>(model_.bytes.data()), model_.bytes.size());
    old_start_ = out_.GetSize();

    std::vector<Offset<wire::Buffer>> buffers;
    for (const wire::Buffer* buffer : tables_in(root_.buffers()))
      buffers.push_back(within_reach(buffer));
    if (buffers.empty()) buffers.push_back(wire::CreateBuffer(out_));  // Buffer 0 means no data.
    std::vector<Offset<wire::Metadata>> metadata;
    for (const wire::Metadata* entry : tables_in(root_.metadata())) {
      if (!is_plan(entry)) metadata.push_back(refer(entry));
    }
    metadata.push_back(
        wire::CreateMetadata(out_, out_.CreateString(kPlanMetadata), buffers.size()));
    buffers.push_back(add_buffer(plan));
    std::vector<Offset<wire::Code>> codes;
    for (const wire::Code* code : tables_in(root_.codes())) {
      codes.push_back(lacks_long_code(code)
                          ? wire::CreateCode(out_, code->short_builtin(), 0, code->version(),
                                             static_cast<wire::Builtin>(code->short_builtin()))
                          : refer(code));
    }
    const auto code_list = out_.CreateVector(codes);
    const auto buffer_list = out_.CreateVector(buffers);
    const auto metadata_list = out_.CreateVector(metadata);

    const uoffset_t end = start_root();
    out_.AddElement<std::uint32_t>(wire::Model::VT_VERSION, root_.version(), 0);
    out_.AddOffset(wire::Model::VT_CODES, code_list);
    out_.AddOffset(wire::Model::VT_SUBGRAPHS, refer(root_.subgraphs()));
    out_.AddOffset(wire::Model::VT_DESCRIPTION, refer(root_.description()));
    out_.AddOffset(wire::Model::VT_BUFFERS, buffer_list);
    out_.AddOffset(wire::Model::VT_METADATA_BUFFERS, refer(root_.metadata_buffers()));
    out_.AddOffset(wire::Model::VT_METADATA, metadata_list);
    out_.AddOffset(wire::Model::VT_SIGNATURES, refer(root_.signatures()));
    out_.AddOffset(wire::Model::VT_EXTERNAL_GROUPS, refer(root_.external_groups()));
    out_.AddOffset(wire::Model::VT_EXTERNAL_BUFFERS, refer(root_.external_buffers()));
    wire::FinishModelBuffer(out_, Offset<wire::Model>(out_.EndTable(end)));
    file_.assign(reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize());
    shift_ = out_.GetSize() - old_start_;
  }

  // An unknown field of the root may be a number or a reference, so it cannot be moved. The new
  // root reaches as far as the old one instead, and lists the field where it lies.
  uoffset_t start_root() {
    constexpr std::size_t kRoomForFields = 64;
    uoffset_t end = out_.StartTable();
    const flatbuffers::Table& old = untyped(&root_);
    const auto fields = flatbuffers::ReadScalar<voffset_t>(old.GetVTable());
    const auto bytes = flatbuffers::ReadScalar<voffset_t>(old.GetVTable() + sizeof(voffset_t));
    for (std::size_t field = kFirstUnknownField; field < fields; field += sizeof(voffset_t)) {
      const voffset_t at = old.GetOptionalFieldOffset(field);
      if (at == 0) continue;
      if (at >= bytes || position(&root_) + bytes > model_.bytes.size() ||
          out_.GetSize() - refer(&root_).o + bytes + kRoomForFields >
              std::numeric_limits<voffset_t>::max()) {
        throw BadInput({model_.file},
                       "the model's root has fields of a newer format that cannot be kept",
                       "write the plan as JSON or a C header");
      }
      end = refer(&root_).o - bytes;
      out_.TrackField(field, refer(&root_).o - at);
    }
    return end;
  }

  // Data after the flatbuffer is the one thing found by its distance from the file's start.
  void move_outside_data() {
    const auto move = [&](const void* table, voffset_t field, std::uint64_t at) {
      if (at > 1)
        flatbuffers::WriteScalar<std::uint64_t>(moved(untyped(table).GetAddressOf(field)),
                                                at + shift_);
    };
    for (const wire::Buffer* buffer : tables_in(root_.buffers()))
      move(buffer, wire::Buffer::VT_AT, buffer->at());
    for (const wire::Subgraph* subgraph : *root_.subgraphs()) {
      for (const wire::Operator* op : tables_in(subgraph->operators())) {
        move(op, wire::Operator::VT_CUSTOM_OPTIONS_AT, op->custom_options_at());
      }
    }
  }

  void permute(const wire::Subgraph& subgraph, const std::vector<int>& order) {
    const std::vector<const wire::Operator*> operators = tables_in(subgraph.operators());
    for (std::size_t o = 0; o < order.size(); ++o) {
      const std::uint8_t* slot = subgraph.operators()->Data() + o * sizeof(uoffset_t);
      flatbuffers::WriteScalar<uoffset_t>(moved(slot),
                                          position(operators.at(order[o])) - position(slot));
    }
  }

  const Model& model_;
  const wire::Model& root_;
  flatbuffers::FlatBufferBuilder out_;
  std::size_t old_start_ = 0;
  std::size_t shift_ = 0;
  std::string file_;
};

}  // namespace

std::string with_plan(const Model& model, std::span<const Count> offsets,
                      const std::vector<std::vector<int>>& order) {
  return Rewriter(model).rewrite(plan_bytes(model, offsets), order);
}

std::vector<Count> offsets_in(const Model& model) {
  const std::string_view bytes = model.plan.value_or("");
  std::vector<Count> words;
  for (std::size_t at = 0; at + sizeof(std::int32_t) <= bytes.size(); at += sizeof(std::int32_t)) {
    std::int32_t word = 0;
    std::memcpy(&word, bytes.data() + at, sizeof word);
    words.push_back(flatbuffers::EndianScalar(word));
  }
  if (words.size() < kHeaderWords + model.tensors.size() || words[2] != std::ssize(model.tensors) ||
      *std::ranges::min_element(words) < -1) {
    throw BadInput({model.file},
                   "the model's offline plan is missing or does not match its tensors",
                   "compile the original model again");
  }
  return {words.begin() + kHeaderWords, words.begin() + kHeaderWords + std::ssize(model.tensors)};
}

}  // namespace tilewright::tflite
