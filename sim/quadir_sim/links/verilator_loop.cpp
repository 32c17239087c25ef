// Clocks a Verilated design for verilator.py, under the rules of rules.py.

#include <cstdint>
#include <cstring>
#include <deque>
#include <stdexcept>
#include <string>

#include "Vdesign.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

enum Pause { GAP = 1, STALL = 2 };
enum Status { STOPPED = -1, FINE = 0, STUCK = 1, SURPLUS = 2, OVERLONG = 3, UNSTEADY = 4 };
enum Until { CLOCKS_SPENT = 0, REQUEST_TAKEN = 1, REPLIES_OUT = 2 };

struct Progress { int64_t cycle, replies, reached; };
struct Reply { int64_t limit, size, first_cycle, last_cycle; uint8_t data[]; };

// Verilator's own versions of these would end the whole Python process.
void vl_fatal(const char*, int, const char*, const char* message) { throw std::runtime_error(message); }
void vl_stop(const char*, int, const char*) { throw std::runtime_error("it called $stop"); }
void vl_finish(const char*, int, const char*) { throw std::runtime_error("it called $finish"); }

// A plain context would start an idle thread for every core.
struct Context : VerilatedContext {
    Context() { threads(1); }
};

struct Link {
    Context context;
    Vdesign design{&context};
#if VM_TRACE
    VerilatedVcdC waves;
#endif
    static constexpr int64_t BEAT = sizeof(design.s_axis_tdata);

    Progress* progress;
    std::string pattern, error;
    size_t phase = 0;
    int64_t patience, waited = 0, unsent_bytes = 0;
    const uint8_t* unsent = nullptr;
    std::deque<Reply*> replies;  // those not yet whole
    size_t begun = 0;            // how many of their requests have begun
    bool offered = false, in_request = false, held = false, held_last = false;
    uint8_t held_data[BEAT];

    void settle(bool clock) {
        design.aclk = clock;
        design.eval();
#if VM_TRACE
        waves.dump(static_cast<uint64_t>(10 * progress->cycle + 5 * clock));
#endif
    }

    void drive(uint8_t pauses) {
        if (!offered && unsent_bytes) {
            offered = !(pauses & GAP);
            // In a gap the wires carry rubbish, as AXI allows.
            auto* wires = reinterpret_cast<uint8_t*>(&design.s_axis_tdata);
            if (offered) std::memcpy(wires, unsent, BEAT);
            else for (int64_t k = 0; k < BEAT; ++k) wires[k] = ~unsent[k];
            design.s_axis_tlast = (unsent_bytes == BEAT) == offered;
        }
        design.s_axis_tvalid = offered;
        design.m_axis_tready = !(pauses & STALL);
    }

    void take_input() {
        if (!in_request) replies[begun++]->first_cycle = progress->cycle;
        unsent += BEAT;
        unsent_bytes -= BEAT;
        in_request = unsent_bytes;
        offered = false;
    }

    Status watch_output() {
        const bool valid = design.m_axis_tvalid, last = design.m_axis_tlast;
        const void* data = &design.m_axis_tdata;
        if (held && (!valid || last != held_last || std::memcmp(data, held_data, BEAT))) return UNSTEADY;
        if (!valid) return FINE;
        if (!begun) return SURPLUS;
        if ((held = !design.m_axis_tready)) {
            std::memcpy(held_data, data, BEAT);
            held_last = last;
            return FINE;
        }
        Reply& reply = *replies.front();
        if (reply.size + BEAT > reply.limit) return OVERLONG;
        std::memcpy(reply.data + reply.size, data, BEAT);
        reply.size += BEAT;
        if (last) {
            reply.last_cycle = progress->cycle;
            replies.pop_front();
            --begun;
            ++progress->replies;
        }
        return FINE;
    }

    bool busy() const { return unsent_bytes || !replies.empty(); }

    Status tick() {
        const uint8_t pauses = pattern[phase];
        drive(pauses);
        settle(false);
        if (design.aresetn) {
            const bool taken = offered && design.s_axis_tready;
            if (taken) take_input();
            if (Status fault = watch_output()) return fault;
            if (taken || design.m_axis_tvalid || !busy()) waited = 0;
            else if (!(pauses & GAP) && ++waited > patience) return STUCK;
        }
        settle(true);
        design.aresetn = 1;
        ++progress->cycle;
        if (++phase == pattern.size()) phase = 0;
        return FINE;
    }
};

#pragma GCC visibility push(default)
extern "C" {

int64_t link_beat_bytes() { return Link::BEAT; }
const char* link_error(Link* link) { return link->error.c_str(); }

Link* link_open(Progress* progress, const char* pattern, int64_t clocks, int64_t patience,
                int argc, const char** argv) {
    Link* link = new Link;
    link->progress = progress;
    link->pattern.assign(pattern, clocks);
    link->patience = patience;
    link->context.commandArgs(argc, argv);
    return link;
}

void link_record(Link* link, const char* path) {
#if VM_TRACE
    link->context.traceEverOn(true);
    link->design.trace(&link->waves, 99);
    link->waves.open(path);
#endif
}

void link_close(Link* link) {
    Verilated::threadContextp(&link->context);
    delete link;
}

void link_offer(Link* link, const uint8_t* request, int64_t bytes, Reply* reply) {
    link->unsent = request;
    link->unsent_bytes = bytes;
    link->replies.push_back(reply);
}

// Holds the reset low for the next clock.
void link_reset(Link* link) {
    link->design.aresetn = 0;
    link->replies.clear();
    link->unsent_bytes = link->begun = link->waited = 0;
    link->offered = link->in_request = link->held = false;
}

int link_run(Link* link, int until, int64_t clocks) try {
    Verilated::threadContextp(&link->context);
    auto reached = [&] {
        return until == REQUEST_TAKEN ? !link->unsent_bytes : until == REPLIES_OUT && !link->busy();
    };
    for (; clocks && !reached(); --clocks)
        if (Status fault = link->tick()) return fault;
    link->progress->reached = reached();
    return FINE;
} catch (const std::exception& error) {
    link->error = error.what();
    return STOPPED;
}
}
#pragma GCC visibility pop
