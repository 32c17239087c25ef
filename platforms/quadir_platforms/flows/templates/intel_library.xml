<RTL_SPEC>
  <FUNCTION name="@FUNCTION@" module="@FUNCTION@">
    <ATTRIBUTES>
      <IS_STALL_FREE value="no"/>
      <IS_FIXED_LATENCY value="no"/>
      <EXPECTED_LATENCY value="@LATENCY@"/>
      <CAPACITY value="@CAPACITY@"/>
      <HAS_SIDE_EFFECTS value="yes"/>
      <ALLOW_MERGING value="no"/>
    </ATTRIBUTES>
    <INTERFACE>
      <AVALON port="clock" type="clock"/>
      <AVALON port="resetn" type="resetn"/>
      <AVALON port="ivalid" type="ivalid"/>
      <AVALON port="iready" type="iready"/>
      <AVALON port="ovalid" type="ovalid"/>
      <AVALON port="oready" type="oready"/>
      <INPUT port="beat" width="@BEAT_BITS@"/>
      <INPUT port="offer" width="8"/>
      <OUTPUT port="result" width="@RESULT_BITS@"/>
    </INTERFACE>
    <C_MODEL>
      <FILE name="@FUNCTION@_model.cl"/>
    </C_MODEL>
    <REQUIREMENTS>
      <FILE name="@FUNCTION@.v"/>
    </REQUIREMENTS>
  </FUNCTION>
</RTL_SPEC>
