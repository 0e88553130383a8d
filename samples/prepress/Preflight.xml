<?xml version="1.0" encoding="UTF-8"?>
<Object>
    <ElementFields>
        <Name Editor="hide">Preflight</Name>
        <ConnectionType Editor="hide">TrafficLight</ConnectionType>
        <ExecutionMode Editor="hide">Concurrent</ExecutionMode>
        <Pages Type="number" Default="1" Validation="Custom" Editor="inline;sltextwithvar"/>
        <Bleed Type="number" Default="3" Validation="Standard" Editor="inline"/>
    </ElementFields>
    <ConnectionFields/>
</Object>
