"""Trains and validates on two processes and then on one, and prints what Lightning logged."""

import json
import os
import sys
from datetime import timedelta

import lightning
import torch
from torch.utils.data import DataLoader, IterableDataset

import fastf1

NAMES = ["f1_macro", "roc_auc_ovr", "log_loss"]


def batches():
    random = torch.Generator().manual_seed(0)
    labels = torch.randint(5, (200,), generator=random)
    logits = torch.randn(200, 5, generator=random) + torch.eye(5)[labels]
    return list(zip(logits.split(25), labels.split(25), strict=True))


class Share(IterableDataset):
    def __init__(self, share):
        self.share = share

    def __iter__(self):
        return iter(self.share)


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))
        self.train_metrics = fastf1.torch.Metrics(NAMES, prefix="train_", logits=True)
        self.val_metrics = self.train_metrics.clone(prefix="val_")
        self.test_metrics = self.train_metrics.clone(prefix="test_")
        self.accuracy = fastf1.torch.Metrics("accuracy")

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())

    def loader(self, share):
        return DataLoader(Share(share), batch_size=None)

    def train_dataloader(self):
        # The first epoch has other labels, which a reset must drop.
        epoch = [(logits, labels if self.current_epoch else labels.flip(0)) for logits, labels in batches()]
        return self.loader(epoch[self.global_rank :: self.trainer.world_size])

    val_dataloader = train_dataloader

    def test_dataloader(self):
        return self.loader(batches() if self.global_rank == 0 else [])

    def training_step(self, batch):
        self.train_metrics(*batch)
        self.log_dict(self.train_metrics, on_step=True, on_epoch=True)
        return self.weight.sum()

    def validation_step(self, batch):
        self.val_metrics.update(*batch)
        self.accuracy.update(*batch)
        self.log_dict(self.val_metrics)
        self.log("accuracy", self.accuracy)

    def test_step(self, batch):
        self.test_metrics.update(*batch)

    def on_test_epoch_end(self):
        self.log_dict(self.test_metrics)


def run(n_processes):
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=n_processes,
        strategy="ddp" if n_processes > 1 else "auto",
        max_epochs=2,
        reload_dataloaders_every_n_epochs=1,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(model := Model())
    logged = {name: score.item() for name, score in trainer.logged_metrics.items()}
    (tested,) = trainer.test(model, verbose=False)
    if trainer.is_global_zero:
        print(json.dumps(logged | tested), flush=True)


def run_rank(rank, folder):
    """As under torchrun, but the processes meet in a file: a TCP store would listen on every interface."""
    os.environ["LOCAL_RANK"] = str(rank)
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", timedelta(seconds=100), 2, rank)
    run(2)
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    start_method = "fork" if sys.platform == "linux" else "spawn"  # a fork need not import Lightning again
    torch.multiprocessing.start_processes(run_rank, (os.getcwd(),), 2, start_method=start_method)
    run(1)
