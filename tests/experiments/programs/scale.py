"""Takes its megabytes of weights and its seconds of set-up."""
import sqlite3, sys, time, torch
megabytes, setup = map(int, sys.argv[1:])
with sqlite3.connect("setups.db") as db:
    db.execute("create table if not exists t(x)"); db.execute("insert into t values (1)")
time.sleep(setup)
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(*(torch.nn.Linear(1581, 1581) for _ in range(megabytes // 10)))
    def forward(self, x):
        return self.layers(x.view(len(x), -1))
model = torch.compile(Net(), backend="eager")
for n in (4, 5, 6):
    model(torch.randn(n, 1581)).sum().backward()
