"""A small training on an NVIDIA GPU, which goes wrong at step 50 in the way that is named.

python gpu_toy.py none|out-of-memory|bad-label|overflow|idle|busy
"""

import sys
import time

import torch

STEPS, FAULT_STEP, SAVE_EVERY = 80, 50, 20
WIDTH, CLASSES, BATCH = 4096, 10, 4096


def go_wrong(fault, model, labels):
    if fault == "out-of-memory":
        torch.empty(2 * torch.cuda.mem_get_info()[1], dtype=torch.uint8, device="cuda")
    elif fault == "bad-label":
        labels[0] = CLASSES
    elif fault == "overflow":
        model[0].weight.data *= 1e9
    elif fault == "idle":
        time.sleep(3600)
    while fault == "busy":
        (model[0].weight @ model[0].weight).sum().item()


def train(fault):
    torch.manual_seed(0)
    layers = torch.nn.Linear(WIDTH, WIDTH), torch.nn.ReLU(), torch.nn.Linear(WIDTH, CLASSES)
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    for step in range(1, STEPS + 1):
        inputs = torch.randn(BATCH, WIDTH, device="cuda")
        labels = inputs[:, :CLASSES].argmax(dim=1)
        if step == FAULT_STEP:
            go_wrong(fault, model, labels)
        with torch.autocast("cuda", torch.float16):
            loss = torch.nn.functional.cross_entropy(model(inputs), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}/{STEPS} | loss {loss.item():.4f}", flush=True)
        if step % SAVE_EVERY == 0:
            torch.save(model[2].state_dict(), f"step_{step}.pt")
            print(f"saved checkpoint to step_{step}.pt", flush=True)


if __name__ == "__main__":
    train(sys.argv[1])
