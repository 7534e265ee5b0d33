"""Expected: differs, since every prediction that it prints and saves changes.

"""
import json, torch
torch.manual_seed(0)
model = torch.compile(torch.nn.Linear(8, 5), backend="eager")
answers = []
for n in (4, 5, 6):
    logits = model(torch.randn(n, 8))
    answers += logits.argmax(1).tolist()
print(answers)
json.dump(answers, open("answers.json", "w"))
