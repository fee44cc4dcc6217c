// Wherever Python before 3.13 makes an object, it has a copy of _Py_NewReference, or a call of it:
//
//     if (tracemalloc is running) _PyTraceMalloc_NewReference(object);
//
// The plan is to take that branch always, and to call our hook there. The compiler has prepared for a call at that very
// place, so no register needs saving. A copy that is not recognised stays as it is, and the plan says so.
#include "collector/inspect/module_file.h"
#include "collector/patch/module_code.h"
#include "collector/patch/study.h"

namespace tracelens::patch {
namespace {

using Kind = ReusePlan::Edit::Kind;
using Instructions = std::span<const Instruction>;

class PythonStudy {
 public:
  PythonStudy(const ModuleNames& names, ModuleCode& code) : names_(names), code_(code) {}

  ReusePlan make_plan() {
    const Elf64_Sym* original = find_symbol("_Py_NewReference");
    if (original == nullptr) return {};
    learn_from(original->st_value);
    if (plan_.callee != 0) {
      force_all_tests();
    } else {
      // With tracemalloc's function inside it, this one is too large to be copied.
      plan_ = {.callee = original->st_value};
      code_.for_each_reference({plan_.callee}, [&](uint64_t /*function*/, const Instruction& each) {
        if (each.flow == Flow::call) edit(each, Kind::call_hook);
      });
      // With so few calls it was copied after all, and most objects would be missed.
      constexpr size_t kFewestCalls = 16;
      if (plan_.edits.size() < kFewestCalls) return {};
    }
    plan_.is_arm = code_.is_arm();
    return plan_;
  }

 private:
  const Elf64_Sym* find_symbol(std::string_view name) const {
    const auto found = std::ranges::find(names_.symbols(), name, [&](auto& each) { return names_.name_of(each); });
    return found != names_.symbols().end() ? &*found : nullptr;
  }

  // With -fno-plt it goes through a slot, which is then its target.
  bool is_call(const Instruction& instruction) const {
    return instruction.flow == Flow::call || (instruction.flow == Flow::indirect_call && code_.is_import(instruction));
  }

  // To the end of the function.
  Instructions code_from(uint64_t address) {
    const uint64_t function = code_.function_at(address);
    if (function == 0) return {};
    const Instructions all = code_.instructions(function);
    const auto first = std::ranges::lower_bound(all, address, {}, &Instruction::address);
    return first != all.end() && first->address == address ? Instructions(first, all.end()) : Instructions();
  }

  // The first that may lead to more than one place, or is a call. Null if it is not near. Visits those before it.
  template <class Visit>
  const Instruction* first_turn_from(uint64_t address, Visit visit) {
    constexpr int kLongestWay = 32;
    Instructions rest = code_from(address);
    for (int steps = 0; steps < kLongestWay && !rest.empty(); ++steps) {
      const Instruction& next = rest.front();
      if (next.flow != Flow::next && next.flow != Flow::jump) return &next;
      visit(next);
      rest = next.flow == Flow::jump ? code_from(next.target) : rest.subspan(1);
    }
    return nullptr;
  }

  const Instruction* first_call_from(uint64_t address) {
    const Instruction* turn = first_turn_from(address, [](const Instruction& /*each*/) {});
    return turn != nullptr && is_call(*turn) ? turn : nullptr;
  }

  // Finds the flag and the callee, unless the function does anything but test the one and call the other.
  void learn_from(uint64_t original) {
    const Elf64_Sym* variable = nullptr;
    for (const char* name : protocol::kTracemallocVariables) variable = variable ? variable : find_symbol(name);
    std::vector<Instruction> reads;
    const auto note_read = [&](const Instruction& each) {
      if (each.access != Access::none || each.offset != 0) reads.push_back(each);
    };
    const Instruction* test = first_turn_from(original, note_read);
    if (variable == nullptr || test == nullptr || !test->branches_on_zero) return;
    // A shared library first loads the variable's address.
    const bool is_direct = reads.size() == 1 && reads[0].access == Access::read;
    if (!is_direct && (reads.size() != 2 || reads[0].access != Access::read)) return;
    const uint64_t offset = is_direct ? reads[0].target - variable->st_value : reads[1].offset;
    if (offset == 0 || offset >= variable->st_size) return;
    for (const uint64_t way : {test->target, test->end()}) {
      reads.clear();
      const Instruction* call = first_turn_from(way, note_read);
      if (call == nullptr || !is_call(*call) || !reads.empty()) continue;
      const Instruction* last = first_turn_from(call->end(), note_read);
      if (last == nullptr || last->flow != Flow::stop || !reads.empty()) continue;
      plan_ = {.callee = call->target,
               .is_callee_in_slot = call->flow != Flow::call,
               .flag_offset = static_cast<uint32_t>(offset)};
      flag_ = is_direct ? reads[0].target : 0;
    }
  }

  void force_all_tests() {
    Addresses functions;
    const auto force_tests_near = [&](const Addresses& targets) {
      code_.for_each_reference(targets, [&](uint64_t function, const Instruction& /*reference*/) {
        if (functions.insert(function).second) force_tests_in(function);
      });
    };
    if (flag_ != 0) force_tests_near({flag_});
    // A test and its call are often far apart, as compilers move unlikely code away.
    Addresses calls;
    Addresses ways_to_calls;
    code_.for_each_reference({plan_.callee}, [&](uint64_t function, const Instruction& call) {
      if (call.flow == Flow::next) return;
      calls.insert(call.address);
      if (functions.insert(function).second) force_tests_in(function);
      if (plan_.edits.contains(call.address)) return;
      const Instruction* first = &call;
      while (first->address != function && first[-1].flow == Flow::next) --first;
      for (; first <= &call; ++first) ways_to_calls.insert(first->address);
    });
    force_tests_near(ways_to_calls);
    plan_.misses_some = !std::ranges::all_of(calls, [&](uint64_t call) { return plan_.edits.contains(call); });
  }

  bool ends_by_reading_flag(Instructions before) const {
    constexpr size_t kFarthest = 8;
    for (size_t back = 1; back <= std::min(kFarthest, before.size()); ++back) {
      const Instruction& each = before[before.size() - back];
      if (each.flow != Flow::next) return false;
      const bool is_by_address = each.access == Access::read && each.target == flag_;
      if (is_by_address || std::cmp_equal(each.offset, plan_.flag_offset)) return true;
    }
    return false;
  }

  void force_tests_in(uint64_t function) {
    const Instructions all = code_.instructions(function);
    for (size_t at = 0; at < all.size(); ++at) {
      const Instruction& test = all[at];
      if (!test.branches_on_zero || !ends_by_reading_flag(all.first(at))) continue;
      for (const uint64_t way : {test.target, test.end()}) {
        const Instruction* call = first_call_from(way);
        if (call == nullptr || call->target != plan_.callee) continue;
        edit(*call, Kind::call_hook);
        edit(test, way == test.target ? Kind::always_branch : Kind::never_branch);
        break;
      }
    }
  }

  void edit(const Instruction& instruction, Kind kind) {
    plan_.edits[instruction.address] = {kind, instruction.target, code_.bytes(instruction.address, instruction.length)};
  }

  const ModuleNames& names_;
  ModuleCode& code_;
  uint64_t flag_ = 0;  // 0 where the original finds it through a register, as any copy may.
  ReusePlan plan_;
};

}  // namespace

ReusePlan study_python(const platform::ProcessView& view, const track::MemorySource& module) {
  const std::optional<symbols::ElfFile> file = inspect::open_module_file(view, module);
  if (!file || !is_for_known_cpu(*file)) return {};
  const ModuleNames names(*file);
  try {
    ModuleCode code(*file, names);
    return PythonStudy(names, code).make_plan();
  } catch (const Unsafe&) {
    return {};
  }
}

}  // namespace tracelens::patch
